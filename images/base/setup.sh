# The agent's own Python environment, which each home starts with. It sees the image's packages.
python3 -m venv --without-pip --system-site-packages /home/secdev/.venv
mv /home/secdev/.venv /etc/skel/

ln -s /opt/conda/bin/{micromamba,node,npm,npx} /usr/local/bin/
ln -s /usr/bin/vim.tiny /usr/local/bin/vim
rm -rf /opt/conda/share/{doc,man} /opt/conda/lib/*.a
