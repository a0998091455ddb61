#!/usr/bin/env bash
# Tries a wheel in a Debian root that has only Python and PyTorch, with no compiler.
# It needs root, debootstrap and a download of some hundred MB, so it is not among the tests. Run it before a release.
#
#   tests/install/in_bare_debian.sh dist/gradwatch-*.whl [ROOT]      an existing ROOT is used again
set -euo pipefail

wheel=${1:?usage: in_bare_debian.sh WHEEL [ROOT]}
root=${2:-$(mktemp -d)}

if [[ ! -d $root/usr/lib/python3/dist-packages/torch ]]; then
    debootstrap --variant=minbase --include=python3,python3-venv bookworm "$root"
    DEBIAN_FRONTEND=noninteractive chroot "$root" apt-get install -y -qq --no-install-recommends python3-torch
fi
rm -rf "${root:?}/trial"
mkdir "$root/trial"
cp "$wheel" "$(dirname "$0")/../pytorch/cases/gan-step-before-backward/train.py" "$root/trial"

# The mount of /proc is private to this command, and ends with it.
env -i PATH=/usr/sbin:/usr/bin HOME=/trial unshare --mount-proc --root="$root" --wd=/trial bash -eux <<'TRIAL'
python3 -m venv --system-site-packages .venv
. .venv/bin/activate
pip install --quiet --no-index ./*.whl
gradwatch check train.py >check.txt || test $? = 1
grep 'train.py:27:.*GW002' check.txt
gradwatch run -- python train.py || test $? = 1
gradwatch explain | tee explain.txt
grep 'train.py:27' explain.txt
grep confirmed explain.txt
TRIAL
echo "The wheel checks, records and explains in $root."
