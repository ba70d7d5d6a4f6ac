# Two read-only root slots and a data partition. For a Pi 4, set the device layer to rpi4.
device:
  layer: rpi5

image:
  layer: image-rota
  name: pickglass
  boot_part_size: 128M
  system_part_size: 2G
  data_part_size: 4G

layer:
  base: trixie-minbase
  app: pickglass

pickglass:
  source: ${@SRCROOT}/../..
  config: ${@SRCROOT}/../unit.toml
