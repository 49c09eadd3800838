# Stand-ins for the makers' images, under the names that their charts ask for. hack/offline-kind sources this file.
# shellcheck shell=bash disable=SC2154

# each NAME FUNCTION calls the function with the path and the version of each cached version of a program.
each() {
  local program
  while read -r program; do
    "$2" "$program" "$(version_of "$program")"
  done < <(cached "$1")
}

version_of() { basename "$(dirname "$1")" _linux-amd64; }

# stand_in PROVIDER PROGRAM PATH CONFIG TAG... makes images/PROVIDER/NAME:TAG.tar, unless that is newer than the program.
# PATH is the program's place in the image, and its entry point. $add, if set, is a function that adds files to a tree.
stand_in() {
  local archive=$work/images/$1/${5##*/}.tar tree=$work/tmp/stand-in
  [ ! "$archive" -nt "$2" ] || return 0
  rm -rf "$tree"
  mkdir -p "${archive%/*}" "$tree/tmp"
  chmod 1777 "$tree/tmp"
  stage "$2" "$tree" "$3"
  ${add:-true} "$tree"
  pack "$tree" "$archive" "\"Entrypoint\":[\"$3\"]${4:+,$4}" "${@:5}"
}

make_stand_ins() {
  local program
  each traefik traefik_image
  each envoy-gateway envoy_gateway_images
  each pilot-discovery istio_images
  each contour contour_images
  while read -r program; do kong_controller_image "$(command -v "$program")"; done < <(compgen -c kong-ingress-controller | sort -u)
  [ -z "${KONG_ROOT:-}" ] || kong_image
  each rollouts-controller rollouts_image
  for program in argocd redis-server source-controller kustomize-controller prometheus; do each $program system_stand_in; done
}

# A system's images go in a folder that is named after its label.
system_stand_in() {
  local name=${1##*/} path=/usr/local/bin/${1##*/}
  case $name in
    argocd) add=add_git stand_in argo-cd "$1" "$path" '"User":"999"' "quay.io/argoproj/argocd:$2" ;;
    redis-server) stand_in argo-cd "$1" "$path" '' "docker.io/library/redis:$2" ;;
    *-controller) add=add_git stand_in flux "$1" "$path" '"User":"65534"' "ghcr.io/fluxcd/$name:$2" ;;
    prometheus) stand_in analysis "$1" "$path" '"User":"65534"' "quay.io/prometheus/prometheus:$2" ;;
  esac
}

add_git() {
  local program
  for program in /usr/bin/git /usr/lib/git-core/git-remote-http /bin/sh; do stage $program "$1" $program; done
}

traefik_image() { stand_in traefik "$1" /usr/local/bin/traefik '' "docker.io/library/traefik:v$2"; }

# Every provider's folder gets a link to it.
rollouts_image() {
  local folder
  stand_in .rollouts "$1" /bin/rollouts-controller '"User":"999","WorkingDir":"/home/argo-rollouts"' "quay.io/argoproj/argo-rollouts:$2"
  for folder in "$work"/images/*/; do ln -f "$work/images/.rollouts/argo-rollouts:$2.tar" "$folder"; done
}

newest_envoy() { cached envoy | sort -V | tail -n 1; }

envoy_gateway_images() {
  add=add_wasm_cache stand_in envoy "$1" /usr/local/bin/envoy-gateway '"User":"65532:65532"' "docker.io/envoyproxy/gateway:$2"
  stand_in envoy "$(newest_envoy)" /usr/local/bin/envoy '"User":"65532:65532"' docker.io/envoyproxy/envoy:stand-in
}

add_wasm_cache() { install -d -m 777 "$1/var/lib/eg"; }

contour_images() {
  local envoy
  envoy=$(newest_envoy)
  stand_in contour "$1" /bin/contour '' "ghcr.io/projectcontour/contour:$2"
  stand_in contour "$envoy" /usr/local/bin/envoy '' "docker.io/envoyproxy/envoy:v$(version_of "$envoy")"
}

# The images have the version of the chart.
istio_images() {
  local agent=$work/istio/$2 tag
  [ -x "$agent/pilot-agent" ] || die "Istio's agent is missing; run: hack/offline-kind deps"
  tag=$(grep -m 1 -oP 'name: istiod, version: \K[^ ,}]+' "$root/matrix.yaml")
  # Stock Envoy lacks the filters that these add.
  environment='"PILOT_ENABLE_METADATA_EXCHANGE=false","PILOT_ENABLE_ALPN_FILTER=false"' \
    stand_in istio "$1" /usr/local/bin/pilot-discovery '"User":"1337:1337"' "docker.io/istio/pilot:$tag"
  add=add_istio_proxy stand_in istio "$agent/pilot-agent" /usr/local/bin/pilot-agent '' "docker.io/istio/proxyv2:$tag"
}

add_istio_proxy() {
  stage "$(newest_envoy)" "$1" /usr/local/bin/envoy
  install -D -m 644 "$agent/envoy_bootstrap.json" "$1/var/lib/istio/envoy/envoy_bootstrap_tmpl.json"
}

# Kong's chart names only minor versions, so its images get those tags too.
kong_controller_image() {
  local repository=docker.io/kong/kubernetes-ingress-controller version
  version=$("$1" version 2>&1 | grep -oP '\d+\.\d+\.\d+' | head -n 1)
  stand_in kong "$1" /manager '"User":"1000:1000"' "$repository:$version" "$repository:${version%.*}"
}

# KONG_ROOT has Kong under usr/local, and the docker-entrypoint.sh of Kong's image.
kong_image() {
  local version archive tree=$work/tmp/kong
  version=$(grep -oP '^\s+(major|minor|patch) = \K\d+' "$KONG_ROOT/usr/local/share/lua/5.1/kong/meta.lua" | paste -sd.)
  archive=$work/images/kong/kong:$version.tar
  [ ! "$archive" -nt "$KONG_ROOT/usr/local/bin/kong" ] || return 0
  rm -rf "$tree"
  mkdir -p "${archive%/*}" "$tree"
  tar -C "$tree" --exclude='./dev/*' --exclude=./usr/share/{doc,locale,man} -xf "$work/kong-base.tar"
  cp -a "$KONG_ROOT"/{usr,docker-entrypoint.sh} "$tree/"
  # A build from source may lack the libraries of other plugins than these, into which the controller translates filters.
  environment='"KONG_PLUGINS=request-transformer,response-transformer,request-termination,post-function,pre-function,redirect"' \
    pack "$tree" "$archive" '"User":"1000","Entrypoint":["/docker-entrypoint.sh"],"Cmd":["kong","docker-start"],"StopSignal":"SIGQUIT"' \
    "docker.io/library/kong:$version" "docker.io/library/kong:${version%.*}"
}
