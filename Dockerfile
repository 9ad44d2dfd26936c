FROM python:3.11-slim AS build
# For the compiled engine. If that fails to build, the image runs plain Python.
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev
COPY . /source
RUN python -m venv /opt/cyclescope \
    && /opt/cyclescope/bin/pip install --no-cache-dir "/source[compile]" \
    && (/opt/cyclescope/bin/cyclescope compile || true)

FROM python:3.11-slim
COPY --from=build /opt/cyclescope /opt/cyclescope
RUN useradd --uid 10001 --create-home cyclescope
USER 10001
WORKDIR /home/cyclescope
ENV PATH=/opt/cyclescope/bin:$PATH PYTHONUNBUFFERED=1
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s CMD ["cyclescope", "health", "--port", "8000"]
CMD ["cyclescope", "web", "--host", "0.0.0.0", "--port", "8000"]
