# What ./run wheel packs with. The programs are compiled in the environment at the top.
channels: [conda-forge]
dependencies:
  - python=3.12
  - pip>=25.1
  - scikit-build-core=1.1.1
  - auditwheel=6.6.0
  - patchelf=0.19.2
  - binutils
  - cmake=4.4.4
  - ninja=1.13.2
