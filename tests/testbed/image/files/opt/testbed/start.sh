#!/bin/bash
# The container's first process. It has no network but its own loopback; see listeners.py.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin

# Slurm's look-ups fail while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo
echo "127.0.0.1 login node1 node2 inner" >>/etc/hosts
install -d -m 1777 /scratch
install -d /run/sshd /var/spool/slurm/{node1,node2}
install -d -o slurm /var/spool/slurm/controller
install -d -o munge /run/munge

groupadd twofactor
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
/usr/sbin/sshd # `inner`, which only a jump reaches
runuser -u munge -- mungekey
runuser -u munge -- munged

if [[ $ACCOUNTING == on ]]; then
    install -d -o slurm /run/mysqld /var/lib/mysql
    # The database grants admin rights to the account that it runs as, which is slurmdbd's.
    mariadb-install-db --user=slurm --datadir=/var/lib/mysql --skip-test-db &>/var/log/mariadb.log
    mariadbd --user=slurm --datadir=/var/lib/mysql --skip-networking &>>/var/log/mariadb.log &
    # slurmdbd would make it, but libmariadb 11.8.10 breaks on a connection's second attempt.
    until mariadb -e 'CREATE DATABASE slurm_acct_db' &>/dev/null; do sleep 0.1; done
    chown slurm /etc/slurm/slurmdbd.conf
    chmod 600 /etc/slurm/slurmdbd.conf
    slurmdbd
    echo "AccountingStorageType=accounting_storage/slurmdbd" >>/etc/slurm/slurm.conf
    until sacctmgr show cluster &>/dev/null; do sleep 0.1; done
fi

slurmctld
slurmd -N node1
slurmd -N node2
until [[ $(sinfo -h -p short -t idle -o %D 2>/dev/null) == 2 ]]; do sleep 0.1; done

python3 /opt/testbed/listeners.py &
wait $! # and reap orphans meanwhile
