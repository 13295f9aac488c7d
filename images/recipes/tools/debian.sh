# Debian's packages. Sourced by run.sh.

prepare_debian() {
    on_debian_root=$([[ -e /etc/dpkg/dpkg.cfg.d/secdev ]] || echo yes)
    {
        echo force-unsafe-io # a build that crashes is thrown away
        printf 'path-exclude=/usr/share/%s/*\n' doc info lintian locale man
        echo 'path-include=/usr/share/doc/*/copyright'
    } >/etc/dpkg/dpkg.cfg.d/secdev
    sed 's/^/path-exclude=/' /mnt/spec/omit >>/etc/dpkg/dpkg.cfg.d/secdev-omit
    rm -f /etc/apt/apt.conf.d/docker-clean # it would empty the cache between our calls

    mkdir -p /tmp/apt/archives/partial
    cat /mnt/recipe/apt.conf /mnt/settings/apt.conf >/tmp/apt/apt.conf
    export APT_CONFIG=/tmp/apt/apt.conf
    if [[ -e /mnt/settings/public/etc/apt/sources.list ]]; then
        rm -f /etc/apt/sources.list.d/debian.sources # the mirror takes its place
    fi
}

refresh_debian_index() {
    if [[ ! -e /tmp/apt/refreshed ]]; then
        apt-get update --error-on=any
        # Even with force-unsafe-io, dpkg waits for the disk many times for each package.
        apt-get download libeatmydata1
        dpkg-deb --extract libeatmydata1_*.deb /tmp/eatmydata
        touch /tmp/apt/refreshed
    fi
}

apt_get() {
    LD_PRELOAD=$(echo /tmp/eatmydata/usr/lib/*/libeatmydata.so) apt-get "$@"
}

# One empty package that provides the unwanted dependencies, at the versions Debian has.
stand_in_for() {
    local name=secdev-without-$1 provides
    provides=$(apt-cache show --no-all-versions "$@" |
        awk '/^Package:/ { name = $2 } /^Version:/ { print name " (= " $2 ")" }' | paste -sd,)
    install -d -m 755 /tmp/stand-in/DEBIAN
    printf '%s\n' "Package: $name" "Version: 1" "Architecture: $(dpkg --print-architecture)" \
        "Maintainer: secdev" "Provides: $provides" \
        "Description: stands in for dependencies left out of this image" \
        >/tmp/stand-in/DEBIAN/control
    dpkg-deb --build /tmp/stand-in /tmp/stand-in.deb
    dpkg --install /tmp/stand-in.deb
}

install_debian_packages() {
    wanted apt || return 0
    local packages unwanted
    mapfile -t packages </mnt/spec/apt
    mapfile -t unwanted </mnt/spec/apt_without
    echo "==> Installing ${#packages[@]} Debian packages and what they need"
    refresh_debian_index
    if wanted apt_without; then
        stand_in_for "${unwanted[@]}"
    fi
    apt_get install "${packages[@]}"
    if [[ -n $on_debian_root ]]; then
        apt_get upgrade # a pulled root lags behind the security updates
    fi
}
