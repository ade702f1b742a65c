# One search on one machine; see docs/deploy.md.
#
#     mkdir run
#     export DBSO_RUN="$PWD/run" DBSO_USER="$(id -u):$(id -g)"
#     docker compose -f deploy/docker/compose.yaml up --scale worker=4
name: dbso

x-dbso: &dbso
  image: ${DBSO_IMAGE:-dbso}
  # The image is yours: never fetch a stranger's of the same name.
  pull_policy: never
  user: ${DBSO_USER:?set it to UID:GID of the run folder's owner}
  restart: on-failure:5
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-run: &run
  type: bind
  source: ${DBSO_RUN:?set it to the absolute path of the run folder}
  target: /run-folder
  bind: { create_host_path: false }

services:
  coordinator:
    <<: *dbso
    command:
      - coordinator
      - --config=search.toml
      - --out=/run-folder
      - --listen=0.0.0.0:7400
      - --advertise=coordinator:7400
      - --dashboard=0.0.0.0:${DBSO_PAGE_PORT:-7401}
    # The link in dashboard.url carries this name, and so opens on the host.
    hostname: localhost
    working_dir: /input
    volumes:
      - *run
      - type: bind
        source: ${DBSO_INPUT:-./example}
        target: /input
        read_only: true
        bind: { create_host_path: false }
    networks: [workers, page]
    ports: ["127.0.0.1:${DBSO_PAGE_PORT:-7401}:${DBSO_PAGE_PORT:-7401}"]

  worker:
    <<: *dbso
    command: [worker, --join=/run-folder/join.toml, "--slots=${DBSO_SLOTS:-1}", --patience=120]
    # The folder and not just join.toml, which the coordinator replaces when the search ends.
    volumes:
      - <<: *run
        read_only: true
    networks: [workers]

networks:
  workers:
    internal: true
  page: {}
