#!/bin/sh -e
# Stands in for modprobe and rmmod. The host's /sys/module is an ordinary folder.
if [ "${0##*/}" = rmmod ]; then
    [ ! -e /etc/standin/faults/module-in-use ] || { echo 'rmmod: ERROR: Module nvidia is in use' >&2; exit 1; }
    rm -r /sys/module/nvidia
else
    version=$(modinfo -F version "/lib/modules/$(uname -r)"/updates/dkms/nvidia.ko*)
    mkdir -p /sys/module/nvidia
    echo "$version" > /sys/module/nvidia/version
fi
