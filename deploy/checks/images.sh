# Local images, so that no check needs a registry. Source it after common.sh.
# shellcheck shell=bash disable=SC2154

name=dbso-check-$$

need_docker() { docker info >/dev/null || fail "this needs a running Docker"; }

# import_image TAG [docker import options] < TAR
import_image() {
    undo quietly docker image rm --force "$1"
    docker import "${@:2}" - "$1" >/dev/null
}

quietly() { "$@" >/dev/null 2>&1; }

# Builds the image $name from the Dockerfile's last stage, with $dbso standing in for what the
# build stage compiles. A program that is not static gets a base with its libraries.
image_without_compiling() {
    local libraries base=scratch context=$scratch/context
    libraries=$(ldd "$dbso" 2>/dev/null | grep -o '/[^ ]*') || true
    if [[ $libraries ]]; then
        base=$name-base
        import_image "$base" < <(tar -chPf - --transform 's,^/,,' -T - <<<"$libraries")
    fi
    import_image "$name-build" < <(tar -cf - -C "$scratch" dbso)
    mkdir "$context"
    # The build stage keeps its FROM line and loses its steps.
    sed '/^FROM .* AS build$/,/^$/{/^FROM/!d}' "$deploy/docker/Dockerfile" >"$context/Dockerfile"
    undo quietly docker image rm --force "$name"
    docker build --quiet --force-rm --build-arg "BUILD_IMAGE=$name-build" \
        --build-arg "BASE_IMAGE=$base" --tag "$name" "$context" >"$scratch/build.log" 2>&1 ||
        fail "the image does not build"
}
