FROM python:3.11.14-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/pollwatch \
    && /opt/pollwatch/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[stack]"

FROM python:3.11.14-slim-bookworm
COPY --from=build /opt/pollwatch /opt/pollwatch
# A new volume takes its owner and contents from these folders.
RUN useradd --uid 10001 --create-home pollwatch \
    && install -d -o pollwatch /race /state /offline \
    && ln -s /race/race.toml /offline/race.toml
ENV PATH=/opt/pollwatch/bin:$PATH \
    NUMBA_CACHE_DIR=/state/kernels \
    POLLWATCH_HEARTBEAT_FILE=/tmp/heartbeat
USER 10001
WORKDIR /race
ENTRYPOINT ["pollwatch"]
CMD ["--help"]
