# The .deb and the .rpm. Paths start at the top of the repository.
name: toolfunnel
version: ${VERSION}
arch: ${ARCH}
section: devel
priority: optional
maintainer: ToolFunnel
description: |
  One gateway for your tools and MCP servers, behind your own policy
  Holds the desktop app, and the small executable that AI clients start.
umask: 0o022
contents:
  - { src: build/bin/toolfunnel, dst: /usr/bin/toolfunnel, file_info: { mode: 0o755 } }
  - { src: build/bin/toolfunnel-desktop, dst: /usr/bin/toolfunnel-desktop, file_info: { mode: 0o755 } }
  - { src: build/linux/toolfunnel.desktop, dst: /usr/share/applications/toolfunnel.desktop }
  - { src: build/appicon.svg, dst: /usr/share/icons/hicolor/scalable/apps/toolfunnel.svg }
  - { src: app/desktop/icon.png, dst: /usr/share/icons/hicolor/128x128/apps/toolfunnel.png }
  - { src: build/bin/stage/completion.bash, dst: /usr/share/bash-completion/completions/toolfunnel }
  - { src: build/bin/stage/completion.fish, dst: /usr/share/fish/vendor_completions.d/toolfunnel.fish }
  - { src: build/bin/stage/completion.zsh, dst: /usr/share/zsh/vendor-completions/_toolfunnel, packager: deb }
  - { src: build/bin/stage/completion.zsh, dst: /usr/share/zsh/site-functions/_toolfunnel, packager: rpm }
  - { dst: /usr/share/doc/toolfunnel, type: dir }
  - { src: README.md, dst: /usr/share/doc/toolfunnel/README.md }
  - { src: build/bin/stage/THIRD-PARTY-NOTICES.txt, dst: /usr/share/doc/toolfunnel/THIRD-PARTY-NOTICES.txt }
overrides:
  deb:
    depends: ["libc6 (>= 2.34)", libwebkit2gtk-4.1-0, libgtk-3-0, libayatana-appindicator3-1]
  rpm:
    depends:
      - libc.so.6(GLIBC_2.34)(64bit)
      - libwebkit2gtk-4.1.so.0()(64bit)
      - libgtk-3.so.0()(64bit)
      - libayatana-appindicator3.so.1()(64bit)
