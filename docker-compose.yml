# A standalone Spark cluster on one machine. See docs/clusters.md, or run `make cluster-demo`.
name: mapmath

x-node: &node
  build:
    context: .
    args:
      UID: ${MAPMATH_UID:-1000}
      GID: ${MAPMATH_GID:-1000}
  image: mapmath-spark
  pull_policy: never
  init: true
  environment:
    SPARK_CONF_DIR: /opt/spark-conf
  volumes:
    - ./data:/data
    - ./spark-conf:/opt/spark-conf:ro

x-health: &health
  interval: 3s
  timeout: 5s
  retries: 40

x-worker: &worker
  <<: *node
  command: >-
    spark-class org.apache.spark.deploy.worker.Worker
    --cores 1 --memory 2g --webui-port 8081 --work-dir /tmp/spark-work spark://master:7077
  depends_on:
    master:
      condition: service_healthy
  healthcheck:
    <<: *health
    test:
      - CMD
      - python3
      - -c
      - import json, urllib.request as r; assert json.load(r.urlopen('http://localhost:8081/json/'))['masterurl']

services:
  master:
    <<: *node
    command: >-
      spark-class org.apache.spark.deploy.master.Master
      --host master --port 7077 --webui-port 8080
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      <<: *health
      test:
        - CMD
        - python3
        - -c
        - import json, urllib.request as r; assert json.load(r.urlopen('http://localhost:8080/json/'))['status'] == 'ALIVE'

  worker-1:
    <<: *worker
    ports:
      - 127.0.0.1:8081:8081

  worker-2:
    <<: *worker
    ports:
      - 127.0.0.1:8082:8081

  # docker compose run --rm submit jobs/kmeans.py /data/points.tsv /data/out -k 3
  submit:
    <<: *node
    entrypoint: spark-submit --master spark://master:7077
    command: --version
    depends_on:
      worker-1:
        condition: service_healthy
      worker-2:
        condition: service_healthy
