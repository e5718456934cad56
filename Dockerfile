FROM python:3.12-slim-bookworm

# Spark's scripts call ps.
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/mapmath
COPY pyproject.toml README.md LICENSE ./
COPY app/mapmath/__init__.py app/mapmath/
COPY jobs jobs
# The dependencies only, Numba among them: a job ships mapmath to the executors itself.
RUN pip install --no-cache-dir . && pip uninstall -y mapmath
COPY . .

# The host user's ids, so that both sides can write /data. Hadoop needs the user to have a name.
ARG UID=1000
ARG GID=1000
RUN groupadd --non-unique --gid "$GID" spark \
    && useradd --non-unique --uid "$UID" --gid "$GID" --create-home spark
USER spark
