# A rayrdd cluster on EC2. See docs/cluster.md. From the repository's root:
#
#   pip wheel --no-deps --wheel-dir dist .
#   ray up scripts/cluster/aws.yaml
cluster_name: rayrdd
max_workers: 8
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-cpu
  container_name: ray
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  # The head runs the driver and no tasks, so a task can never take the driver down.
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 140, VolumeType: gp3}}
  worker:
    min_workers: 2
    max_workers: 8
    resources: {}
    node_config:
      InstanceType: m6i.2xlarge
      # Shuffles and DISK_ONLY partitions go here.
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 500, VolumeType: gp3}}

file_mounts:
  ~/rayrdd-wheel: dist
  ~/.ray/auth_token: ~/.ray/auth_token

setup_commands:
  - pip install ~/rayrdd-wheel/rayrdd-*.whl
  # A rebuilt wheel may have the version of the one that is installed.
  - pip install --force-reinstall --no-deps ~/rayrdd-wheel/rayrdd-*.whl

head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --object-manager-port=8076 --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
