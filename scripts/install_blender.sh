#!/usr/bin/env bash
# Set up Debian 13's Blender in a folder of its own, on any Debian-like Linux.
# Older releases package a Blender that predates extensions, hence the separate root.
set -euo pipefail

home=${1:?usage: install_blender.sh FOLDER}
root=$home/debian
launcher=$home/bin/blender
sudo=()
[ "$(id -u)" = 0 ] || sudo=(sudo)

command -v apt-get >/dev/null || {
    echo "This needs a Debian-like Linux. Elsewhere, install Blender from blender.org." >&2
    exit 1
}

# Beside the sandbox: a virtual screen for the window tests, and what the bpy module links to.
host_packages=(debootstrap debian-archive-keyring bubblewrap xvfb xauth
    libx11-6 libxi6 libxfixes3 libxrender1 libxxf86vm1 libxkbcommon0 libsm6
    libgl1 libegl1 libegl-mesa0 libgl1-mesa-dri)
if [ "$(dpkg-query -W -f '${Status}\n' "${host_packages[@]}" 2>/dev/null |
    grep -c 'ok installed')" -lt "${#host_packages[@]}" ]; then
    "${sudo[@]}" apt-get update
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "${host_packages[@]}"
fi

mkdir -p "$home/bin"
if [ ! -e "$root/.complete-2" ]; then
    "${sudo[@]}" rm -rf --one-file-system "$root"
    "${sudo[@]}" debootstrap --variant=minbase trixie "$root"
    "${sudo[@]}" cp -L /etc/resolv.conf /etc/hosts "$root/etc/"
    "${sudo[@]}" chroot "$root" /usr/bin/env PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive \
        sh -c 'apt-get update && apt-get install -y --no-install-recommends blender git \
            python3-numpy python3-requests libgl1-mesa-dri libglx-mesa0 libegl-mesa0 libgl1 libegl1 \
            mesa-vulkan-drivers &&
            apt-get clean'
    "${sudo[@]}" touch "$root/.complete-2"
fi

cat >"$launcher" <<'LAUNCHER'
#!/usr/bin/env bash
# Debian's programs and libraries, with this machine's own folders around them.
root=$(dirname "$(readlink -f "$0")")/../debian
mounts=()
for path in /*; do
    case $path in
    /usr | /etc | /var) mounts+=(--ro-bind "$root$path" "$path") ;;
    /bin | /sbin | /lib* | /dev | /proc | /boot | /lost+found) ;;
    *) [ -d "$path" ] && mounts+=(--bind "$path" "$path") ;;
    esac
done
for name in bin sbin lib lib64; do mounts+=(--symlink "usr/$name" "/$name"); done
exec bwrap "${mounts[@]}" --dev-bind /dev /dev --proc /proc --bind-try /var/tmp /var/tmp \
    --die-with-parent --setenv PATH /usr/bin --unsetenv LD_LIBRARY_PATH /usr/bin/blender "$@"
LAUNCHER
chmod +x "$launcher"
"$launcher" --version | sed -n 1p
echo "Ready: $launcher"
