#!/bin/sh
# Builds a Debian guest with systemd and sshd in the empty directory $1: a disk,
# a kernel, an initrd, and the keys by which root and ada log in. Needs root.
set -eu
cd "$1"
suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $suite" | head -n 1)
[ -n "$mirror" ] || { echo "apt knows no source of Debian $suite; run apt-get update" >&2; exit 1; }

ssh-keygen -q -t ed25519 -N '' -f client
ssh-keygen -q -t ed25519 -N '' -f host
mmdebstrap --variant=essential --architectures=amd64 \
  --include=systemd-sysv,udev,dbus-user-session,libpam-systemd,openssh-server,git,tmux,zstd,linux-image-cloud-amd64 \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/doc/*' \
  --essential-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
  --essential-hook='printf "MODULES=list\nCOMPRESSLEVEL=1\n" >"$1/etc/initramfs-tools/conf.d/guest"' \
  --essential-hook='mkdir -p "$1/usr/share/initramfs-tools/modules.d"' \
  --essential-hook='printf "virtio_pci\nvirtio_blk\nvirtio_net\n" >"$1/usr/share/initramfs-tools/modules.d/guest"' \
  "$suite" root "deb $mirror $suite main"

chroot root useradd --create-home --shell /bin/bash --password '*' ada
for account in root home/ada; do
  install -D -m 600 client.pub "root/$account/.ssh/authorized_keys"
done
chroot root chown -R ada: /home/ada
rm root/etc/ssh/ssh_host_*
install -m 600 host root/etc/ssh/ssh_host_ed25519_key
echo guest >root/etc/hostname
: >root/etc/resolv.conf
printf '[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\n' >root/etc/systemd/network/guest.network
# The harsher setting, under which nothing that a login started outlives it.
printf '[Login]\nKillUserProcesses=yes\nUserStopDelaySec=0\n' >root/etc/systemd/logind.conf
chroot root systemctl enable systemd-networkd
chroot root systemctl mask systemd-networkd-wait-online getty-static serial-getty@ttyS0 getty@tty1
chroot root systemd-machine-id-setup

cp root/boot/vmlinuz-* kernel
cp root/boot/initrd.img-* initrd
mke2fs -q -t ext4 -d root disk 4G
rm -r root
