# Runs one job on a Ray cluster that KubeRay makes for it and removes afterwards. See docs/cluster.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rayrdd-pagerank
spec:
  entrypoint: rayrdd submit --master auto /opt/jobs/pagerank.py
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    headGroupSpec:
      # The head runs the driver and no tasks, so a task can never take the driver down.
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - name: ray-head
              image: rayrdd:0.1.0
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: workers
        replicas: 2
        minReplicas: 2
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-worker
                image: rayrdd:0.1.0
                resources:
                  requests: {cpu: "4", memory: 16Gi, ephemeral-storage: 100Gi}
                  limits: {cpu: "4", memory: 16Gi}
