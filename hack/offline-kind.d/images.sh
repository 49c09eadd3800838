# How hack/offline-kind assembles an image, and the node's. It sources this file.
# shellcheck shell=bash disable=SC2154

# pack DIR ARCHIVE CONFIG TAG...: a one-layer image archive, made without an engine. CONFIG is extra JSON members,
# and $environment, if set, more JSON strings for Env.
pack() {
  local dir=$1 archive=$2 config=$3 parts
  shift 3
  parts=$(mktemp -d -p "$work/tmp")
  tar -C "$dir" --owner=0 --group=0 -cf "$parts/layer.tar" .
  printf '{"architecture":"amd64","os":"linux","config":{"Env":["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"%s]%s},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "${environment:+,$environment}" "${config:+,$config}" "$(sha256sum <"$parts/layer.tar" | cut -d' ' -f1)" >"$parts/config.json"
  printf '[{"Config":"config.json","RepoTags":[%s],"Layers":["layer.tar"]}]' "$(printf '"%s",' "$@" | sed 's/,$//')" >"$parts/manifest.json"
  tar -C "$parts" -cf "$parts/image.tar" manifest.json config.json layer.tar
  mv "$parts/image.tar" "$archive"
  rm -rf "$parts" "$dir"
}

# stage PROGRAM DIR PATH: the program at that path, with the loader and the libraries that it links to.
stage() {
  local library
  install -D "$1" "$2$3"
  if grep -qa ld-linux-x86-64 <(head -c 4096 "$1"); then
    for library in /lib64/ld-linux-x86-64.so.2 $(ldd "$1" | awk '$3 ~ /^\// { print $3 }'); do
      install -D "$library" "$2/lib64/${library##*/}"
    done
    mkdir -p "$2/lib"
    ln -sfn ../lib64 "$2/lib/x86_64-linux-gnu"
  fi
}

# cached NAME: every version of a program in the harness's cache, one path a line.
cached() { compgen -G "$cache/trueweight/$1/*_linux-amd64/$1"; }

make_node_image() {
  local node=$work/tmp/node
  rm -rf "$work"/tmp/*
  mkdir "$node"
  tar -C "$node" --exclude='./dev/*' -xf "$work/base.tar"
  add_kind_files "$node"
  confine_node "$node"
  add_system_images "$node"
  tar -C "$node" -cf "$node.tar" .
  inside podman import -q -c 'ENTRYPOINT ["/usr/local/bin/guard","/usr/local/bin/entrypoint","/sbin/init"]' \
    -c 'ENV container=docker' -c 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
    -c 'STOPSIGNAL 37' "$node.tar" "$node_image"
  rm -rf "$node" "$node.tar"
}

# What kind's own base image adds to Debian, with a plain bridge in place of its network add-on.
add_kind_files() {
  local node=$1 name
  cp -r --no-preserve=mode "$(go -C "$root" list -m -f '{{.Dir}}' sigs.k8s.io/kind)/images/base/files/." "$node/"
  chmod 755 "$node"/usr/local/bin/* "$node"/kind/bin/*
  install "$k8s"/{kubeadm,kubelet,kubectl} "$node/usr/bin/"
  mkdir -p "$node"/{kind/{images,manifests},etc/{kubernetes/manifests,cni/net.d},opt/cni/bin}
  printf 'v%s' "$kubernetes" >"$node/kind/version"
  ln -s /usr/bin/containerd "$node/usr/local/bin/containerd"
  ln -sf /lib/systemd/systemd "$node/sbin/init"
  for name in bridge host-local loopback portmap; do ln "$node/usr/lib/cni/$name" "$node/opt/cni/bin/"; done
  : >"$node/etc/resolv.conf"
  cat >"$node/etc/cni/net.d/10-bridge.conflist" <<'EOF'
{"cniVersion":"0.4.0","name":"kindnet","plugins":[
 {"type":"bridge","bridge":"cni0","isDefaultGateway":true,"ipMasq":true,"hairpinMode":true,
  "ipam":{"type":"host-local","ranges":[[{"subnet":"10.244.0.0/24"}]]}},
 {"type":"portmap","capabilities":{"portMappings":true}}]}
EOF
  echo '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"static-cni","namespace":"kube-system"}}' >"$node/kind/manifests/default-cni.yaml"
  cat >"$node/etc/systemd/system/import-images.service" <<'EOF'
[Unit]
After=containerd.service
Requires=containerd.service
Before=kubelet.service
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -ec 'for f in /kind/images/*.tar; do ctr -n k8s.io images import $$f; done'
EOF
  rm -f "$node"/lib/systemd/system/{multi-user,local-fs,basic,timers}.target.wants/* "$node"/etc/systemd/system/*.wants/* \
    "$node/lib/systemd/system/sysinit.target.wants/systemd-tmpfiles-setup.service"
  mkdir -p "$node/etc/systemd/system/multi-user.target.wants"
  for name in kubelet containerd undo-mount-hacks import-images; do
    ln -s "../$name.service" "$node/etc/systemd/system/multi-user.target.wants/"
  done
}

# The node is privileged. Keep its systemd and kubelet away from the machine's devices and global settings.
confine_node() {
  local node=$1 unit
  echo ReadKMsg=no >>"$node/etc/systemd/journald.conf"
  for unit in systemd-{binfmt,sysctl,udevd,udev-trigger,modules-load,random-seed,pstore,remount-fs,timesyncd,repart,tmpfiles-setup-dev}.service \
    getty.target getty@.service console-getty.service proc-sys-fs-binfmt_misc.{automount,mount} \
    sys-kernel-{config,debug,tracing}.mount sys-fs-fuse-connections.mount dev-hugepages.mount; do
    ln -sf /dev/null "$node/etc/systemd/system/$unit"
  done
  # The kubelet insists on three values, so it is shown files that hold them.
  install /dev/stdin "$node/usr/local/bin/guard" <<'EOF'
#!/bin/sh -e
for d in kernel vm fs; do mount --bind /proc/sys/$d /proc/sys/$d; mount -o remount,bind,ro /proc/sys/$d; done
for kv in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  f=/kind/sysctl-$(basename ${kv%=*}); echo ${kv#*=} > $f; mount --bind $f /proc/sys/${kv%=*}
done
exec "$@"
EOF
  # Lower OOM scores and higher limits need CAP_SYS_RESOURCE. The base spec only adds a DMI hook, and not every VM has DMI.
  sed -i 's/restrict_oom_score_adj = false/restrict_oom_score_adj = true/; /base_runtime_spec/d' "$node/etc/containerd/config.toml"
  sed -i '/^OOMScoreAdjust/d; /^Limit/d; /modprobe/d' "$node/etc/systemd/system/containerd.service"
}

system_image() { "$k8s/kubeadm" config images list --kubernetes-version "v$kubernetes" | grep "/$1:"; }

add_system_images() {
  local node=$1 dir=$work/tmp/system name etcd
  add_iptables "$node" "$dir/kube-proxy"
  for name in kube-apiserver kube-controller-manager kube-scheduler kube-proxy; do
    install -D "$k8s/$name" "$dir/$name/usr/local/bin/$name"
    install -D "$node/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" "$dir/$name/lib64/ld-linux-x86-64.so.2" # they are PIE binaries
    pack "$dir/$name" "$node/kind/images/$name.tar" '' "$(system_image $name)"
  done
  etcd=$(cached etcd) || die "the harness's cache has no etcd; first run: make e2e CLUSTER=embedded FOCUS=core"
  stage "${etcd##*$'\n'}" "$dir/etcd" /usr/local/bin/etcd
  pack "$dir/etcd" "$node/kind/images/etcd.tar" '' "$(system_image etcd)"
  stage "$work/bin/coredns" "$dir/coredns" /usr/local/bin/coredns
  pack "$dir/coredns" "$node/kind/images/coredns.tar" '"Entrypoint":["coredns"]' "$(system_image coredns)"
  mkdir "$dir/pause"
  gcc -Os -static -s -x c -o "$dir/pause/pause" - <<'EOF'
#include <signal.h>
#include <unistd.h>
static void quit(int s) { _exit(0); }
int main(void) { signal(SIGINT, quit); signal(SIGTERM, quit); signal(SIGCHLD, SIG_IGN); for (;;) pause(); }
EOF
  pack "$dir/pause" "$node/kind/images/pause.tar" '"Entrypoint":["/pause"]' "$(system_image pause)" \
    "$(sed -n 's/.*sandbox_image = "\(.*\)"/\1/p' "$node/etc/containerd/config.toml")"
}

add_iptables() {
  local node=$1 dir=$2 libraries name
  mkdir -p "$dir"
  libraries=$(chroot "$node" sh -c 'ldd /usr/sbin/xtables-legacy-multi /usr/lib/x86_64-linux-gnu/xtables/*.so' | awk '/^\t/' | grep -o '/[^ ]*' | sort -u)
  for name in $libraries /usr/sbin/xtables-legacy-multi /usr/lib/x86_64-linux-gnu/xtables /etc/protocols; do
    if chroot "$node" test -e "$name"; then chroot "$node" tar -chf - "$name" 2>/dev/null | tar -C "$dir" -xf -; fi
  done
  for name in ip{,6}tables{,-save,-restore}; do ln -s xtables-legacy-multi "$dir/usr/sbin/$name"; done
}
