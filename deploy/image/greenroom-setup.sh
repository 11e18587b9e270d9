# shellcheck shell=bash
# An image runs this as root, in /work, as it is built. A build context called `environment` brings
# its own, such as:
#
#   pip install --no-cache-dir -r requirements.txt
