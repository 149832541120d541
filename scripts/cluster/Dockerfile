# The image for rayjob.yaml. From the repository's root:
#
#   pip wheel --no-deps --wheel-dir dist .
#   docker build --file scripts/cluster/Dockerfile --tag rayrdd:0.1.0 .
FROM rayproject/ray:2.61.0-py311-cpu
COPY dist/ /opt/rayrdd-wheel/
RUN pip install --no-cache-dir /opt/rayrdd-wheel/rayrdd-*.whl
COPY examples/ /opt/jobs/
