# METABEGIN
# X-Env-Layer-Name: pickglass
# X-Env-Layer-Category: app
# X-Env-Layer-Desc: A pickglass surface inspection unit. Recipes, history and
#  passwords lie on the data partition, shared by both root slots.
# X-Env-Layer-Version: 1.0.0
# X-Env-Layer-Requires: rpi-boot-firmware,systemd-net-min
#
# X-Env-VarPrefix: pickglass
#
# X-Env-Var-source:
# X-Env-Var-source-Desc: The pickglass source folder.
# X-Env-Var-source-Required: y
# X-Env-Var-source-Valid: string
# X-Env-Var-source-Set: y
#
# X-Env-Var-config:
# X-Env-Var-config-Desc: The fleet's unit.toml.
# X-Env-Var-config-Required: y
# X-Env-Var-config-Valid: string
# X-Env-Var-config-Set: y
# METAEND
---
mmdebstrap:
  packages:
    - ca-certificates
  customize-hooks:
    - bash "$IGconf_pickglass_source/firmware_config/rpi-image-gen/customize.sh" "$1" "$IGconf_pickglass_config"
