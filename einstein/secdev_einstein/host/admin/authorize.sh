# Removes the lines of authorized_keys that contain $old or $new, then appends $line.
set -eu
umask 077
mkdir -p "$HOME/.ssh"
touch "$HOME/.ssh/authorized_keys"
file=$(readlink -f "$HOME/.ssh/authorized_keys")
temporary_path=$file.secdev.$$
trap 'rm -f "$temporary_path"' EXIT
cp -p "$file" "$temporary_path"
grep -avF -e "$old" -e "$new" "$file" >"$temporary_path" || [ $? = 1 ]
[ -z "$line" ] || printf '%s\n' "$line" >>"$temporary_path"
sync "$temporary_path"
mv -f "$temporary_path" "$file"
sync "${file%/*}" 2>/dev/null || : # some network file systems cannot sync a directory
