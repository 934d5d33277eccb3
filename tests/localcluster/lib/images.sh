# shellcheck shell=bash
# Builds images and pushes them to the cluster's registry.

# push REF ROOTFS [crane mutate flags]: nodes pull every registry's names from the local one, by path.
cmd_push() {
  local ref=$1 root=$2 layer; shift 2
  case $ref in
    *.*/* | *:*/* | localhost/*) ref=${ref#*/} ;;
    */*) ;;
    *) ref=library/$ref ;;
  esac
  layer=$(mktemp --suffix=.tar.gz)
  tar -C "$root" -c . | gzip -1 >"$layer"
  quietly crane append --oci-empty-base -f "$layer" -t "$REGISTRY/$ref"
  rm "$layer"
  quietly crane mutate "$REGISTRY/$ref" --set-platform "linux/$(dpkg --print-architecture)" \
    --env PATH=/usr/local/bin:/usr/bin:/bin "$@"
}

# rootfs DIR [PROGRAM...]: busybox, plus each program in /usr/local/bin with its shared libraries.
cmd_rootfs() {
  local root=$1 program lib; shift
  mkdir -p "$root"/{bin,etc,data,tmp,usr/bin,usr/lib,usr/local/bin}
  chmod 755 "$root"; chmod 1777 "$root/tmp" "$root/data"
  cp "$LC_TOOLS/deb/bin/busybox" "$root/bin/"
  for program in $("$root/bin/busybox" --list | grep -vx busybox); do ln -sf busybox "$root/bin/$program"; done
  ln -sf /bin/busybox "$root/usr/bin/env"
  for program; do
    cp -L "$program" "$root/usr/local/bin/"
    # A static position-independent program needs the loader, though ldd does not list it.
    for lib in $({ ldd "$program"; ldd /bin/sh | grep /ld-; } 2>/dev/null | grep -o '/[^ ]*'); do
      case $lib in
        /lib64/* | /lib/ld-*) install -D "$lib" "$root$lib" ;;
        *) cp -L "$lib" "$root/usr/lib/" ;;
      esac
    done
  done
}

# image PACKAGE=VERSION REF...: a Redis or Valkey image from its conda-forge build.
cmd_image() {
  local package=$1 prefix=$LC_TOOLS/${1/=/-} root ref; shift
  [[ -d $prefix ]] || quietly micromamba create -y -p "$prefix" -c conda-forge "$package"
  ln -sf "$prefix/bin/${package%%-*}-cli" "$LC_TOOLS/k8s/bin/" # for exec
  root=$(mktemp -d)
  cmd_rootfs "$root" "$prefix/bin/${package%%-*}"-{server,cli,sentinel,benchmark}
  for ref; do cmd_push "$ref" "$root" --workdir /data --cmd "${package%%=*}"; done
  rm -r "$root"
}
