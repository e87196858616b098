# Three images: `--target api` (no torch), `--target worker` (CPU) and `--target worker-cuda`.

FROM python:3.11-slim AS base
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/requirements.txt PIP_ROOT_USER_ACTION=ignore
ENV DECOCT_DATA_DIR=/data HF_HOME=/data/models
COPY requirements.txt /opt/requirements.txt
RUN useradd --create-home --uid 10001 decoct && install -d -o decoct -m 700 /data

FROM base AS build
WORKDIR /src
COPY pyproject.toml README.md ./
COPY core core
COPY worker worker
COPY app app
RUN pip wheel --no-deps --wheel-dir /dist .
# The API needs all the dependencies but those that only distilling uses.
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    | grep -vE '^(torch|gpytorch|lightgbm)\b' > /dist/api.txt

FROM base AS api
RUN --mount=from=build,source=/dist,target=/dist pip install -r /dist/api.txt && pip install --no-deps /dist/*.whl
USER 10001
EXPOSE 8000
CMD ["decoct", "api", "--host", "0.0.0.0"]

# LightGBM's wheel needs the system's OpenMP.
FROM base AS with-openmp
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*

FROM with-openmp AS worker
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch
RUN --mount=from=build,source=/dist,target=/dist pip install "$(ls /dist/*.whl)[pretrained]"
USER 10001
CMD ["decoct", "worker"]

# PyPI's torch brings its own CUDA libraries; the NVIDIA container toolkit adds the driver.
FROM with-openmp AS worker-cuda
# torch leaves some products to Triton, which compiles its launchers when they are first used.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*
RUN pip install torch
RUN --mount=from=build,source=/dist,target=/dist pip install "$(ls /dist/*.whl)[pretrained]"
USER 10001
CMD ["decoct", "worker"]
