# The packages made keys that every copy of the image would share. Each start makes its own.
rm -f /etc/ssh/ssh_host_* /etc/munge/munge.key

# `cluster packages` needs the sandbox's Python version, which the test bed cannot download.
PYTHONPATH=/tmp/bootstrap /usr/bin/python3 /mnt/recipe/conda_bootstrap.py /opt/python3.14 <<<python=3.14
ln -s /opt/python3.14/bin/python3.14 /usr/local/bin/
