#!/usr/bin/env bash
# Usage: scripts/test-package.sh [BUILD_FOLDER]
# Makes the .deb of a finished build, unpacks it in a temporary folder, and has its tools
# tune and run a model where the checkout cannot be seen. It needs mount namespaces.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case $#:${1-} in
  0:) ;;
  1:-h | 1:--help) usage 0 ;;
  1:[!-]*) build=$(realpath "$1") ;;
  *) usage 2 ;;
esac

install_packages dpkg-dev file
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

step "Making the package"
cpack --config "$build/CPackConfig.cmake" >&2
package=$(echo "$work"/*.deb)
dpkg-deb --extract "$package" unpacked

step "Checking its dependencies"
depends=$(dpkg-deb --field "$package" Depends)
echo "$depends" >&2
apt-get install --simulate -qq "$package" >/dev/null
libraries=$(objdump -p unpacked/usr/bin/* unpacked/usr/lib/*.so |
  awk '$1 == "NEEDED" && $2 !~ /^libtune_/ { print $2 }' | sort -u)
names=$(tr ',|' '\n' <<<"$depends" | awk '{ print $1 }')
# shellcheck disable=SC2086 # One word for each package.
provided=$(dpkg-query --listfiles $names | sed 's|.*/||')
for library in $libraries; do
  if ! grep -qxF "$library" <<<"$provided"; then
    echo "error: no package that it depends on holds $library" >&2
    exit 1
  fi
done

step "Running its tools without the checkout"
cp "$root/examples/fashion-mnist/model.onnx" .
isolate=(unshare --mount)
((EUID == 0)) || isolate+=(--map-root-user)
PATH=$work/unpacked/usr/bin:$PATH "${isolate[@]}" bash -euo pipefail -s "$build" "$root" <<'END'
for folder in "$@"; do
  mount -t tmpfs hidden "$folder"
  test -z "$(ls -A "$folder")"
done
tune compile model.onnx --calibration random --routines cpu:qint8 --no-cache -o model.tuned
tune inspect model.tuned --json | grep -c '"precision": "cpu:qint8"'
tune-run model.tuned --input random --output results.npz
test -s results.npz
tune-translate --import-onnx model.onnx | tune-opt --tune-fuse | grep -c tune.conv
END
step "The package works"
