# From the repository's root: docker build -f docker/Dockerfile -t gazestate .
FROM python:3.11-slim-bookworm AS build
# Add neon for Pupil Labs' client. Networks are served without torch, so cnn is never needed.
ARG EXTRAS=mqtt
COPY pyproject.toml README.md LICENSE NOTICE /src/
COPY drivers /src/drivers
COPY models /src/models
COPY service /src/service
COPY examples /src/examples
RUN python -m venv --without-pip /opt/gazestate \
    && python -m pip --python /opt/gazestate/bin/python install --no-cache-dir "/src[$EXTRAS]" \
    && find /opt/gazestate -type d -name tests -prune -exec rm -r {} +

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --home-dir /data --create-home gazestate
COPY --from=build /opt/gazestate /opt/gazestate
# A container is reached from outside its loopback, so the daemon will ask for a token.
ENV PATH=/opt/gazestate/bin:$PATH \
    GAZESTATE_HOST=0.0.0.0 \
    GAZESTATE_PORT=8765 \
    GAZESTATE_DATA_DIR=/data \
    GAZESTATE_LOG_FORMAT=json
USER 10001
WORKDIR /data
EXPOSE 8765 5555/udp
HEALTHCHECK --interval=10s --timeout=3s --start-period=20s CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['GAZESTATE_PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["gazestate"]
CMD ["serve"]
