FROM python:3.15-slim AS build
COPY . /source
RUN python -m venv /opt/facemash \
    && /opt/facemash/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[media,postgres,redis,s3]"

FROM python:3.15-slim
COPY --from=build /opt/facemash /opt/facemash
RUN useradd --system --uid 10001 facemash && install --directory --owner facemash --mode 700 /data
USER facemash
ENV PATH=/opt/facemash/bin:$PATH FACEMASH_DATA=/data FACEMASH_HOST=0.0.0.0 FACEMASH_IN_CONTAINER=yes
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=5)"]
ENTRYPOINT ["facemash"]
CMD ["serve"]
