#!/bin/bash
# cluster.sh COMMAND...: runs a command on node1 of two hosts that exist only for it. Each has its
# own network, name, /dev/shm and boot time. "./enter HOST COMMAND" stands in for ssh.
set -eu

if [ $$ != 1 ]; then
    # As the first process of its namespace, this script takes all others with it when it ends.
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(--map-root-user)
    exec unshare "${as_root[@]}" --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi

mount -t tmpfs none /run
printf '127.0.0.1 localhost\n10.77.0.1 node1\n10.77.0.2 node2\n' >/run/hosts
mount --bind /run/hosts /etc/hosts
for n in 1 2; do
    ip netns add node$n
    ip -n node$n link set lo up
done
ip link add eth0 netns node1 type veth peer name eth0 netns node2
for n in 1 2; do
    ip -n node$n address add 10.77.0.$n/24 dev eth0
    ip -n node$n link set eth0 up
    mkfifo /run/ready$n
    nsenter --net=/run/netns/node$n unshare --uts --mount --time --boottime $((n * 1000)) --fork \
        bash -c "hostname node$n; mount -t tmpfs none /dev/shm; echo \$\$ >/run/ready$n; exec sleep inf" &
    read -r "pid$n" </run/ready$n
done

# Like ssh, it passes on no variables.
# shellcheck disable=SC2154
cat >enter <<END
#!/bin/bash
pid=$pid1
[ "\$1" = node1 ] || pid=$pid2
shift
exec env -i PATH="$PATH" HOME="$PWD" nsenter -t \$pid --net --uts --mount --time --wd="$PWD" sh -c "\$*"
END
chmod +x enter
nsenter -t "$pid1" --net --uts --mount --time --wd="$PWD" "$@"
