// What the device says of its hardware, through extensions and Sysman.
#pragma once

#include "objects.hpp"

#include <numeric>

namespace driver {

inline void describe_identity(ze_device_properties_t &device, void *extension) {
  device.pNext = extension;
  device.deviceId = 0x56a0;
  std::iota(std::begin(device.uuid.id), std::end(device.uuid.id), 1);
  if (auto *extra = static_cast<ze_device_luid_ext_properties_t *>(device.pNext)) {
    expect(extra, ZE_STRUCTURE_TYPE_DEVICE_LUID_EXT_PROPERTIES);
    std::iota(std::begin(extra->luid.id), std::end(extra->luid.id), 1);
    extra->nodeMask = 2;
  }
}

inline void describe_speed(ze_device_memory_properties_t &memory, void *extension) {
  memory.pNext = extension;
  memory.maxClockRate = 2000;
  memory.maxBusWidth = 256;
  if (auto *extra = static_cast<ze_device_memory_ext_properties_t *>(memory.pNext)) {
    expect(extra, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_EXT_PROPERTIES);
    extra->readBandwidth = 64;
    extra->writeBandwidth = 32;
    extra->bandwidthUnit = ZE_BANDWIDTH_UNIT_BYTES_PER_CLOCK;
  }
}

inline ze_result_t DevicePciGetPropertiesExt(ze_device_handle_t, ze_pci_ext_properties_t *out) {
  expect(out, ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES);
  out->address = {1, 0x2a, 3, 4};
  return ZE_RESULT_SUCCESS;
}

// There are two of each component. A handle points at its component's number.
template <class Handle>
ze_result_t list_components(zes_device_handle_t, uint32_t *count, Handle *out) {
  require(std::getenv("ZES_ENABLE_SYSMAN") != nullptr, "Sysman was not enabled");
  static char numbers[2] = {0, 1};
  return answer(count, out, 2,
                [](Handle &handle, uint32_t i) { handle = reinterpret_cast<Handle>(&numbers[i]); });
}

inline bool is_first(const void *component) { return *static_cast<const char *>(component) == 0; }

constexpr auto DeviceEnumFans = list_components<zes_fan_handle_t>;
constexpr auto DeviceEnumFrequencyDomains = list_components<zes_freq_handle_t>;
constexpr auto DeviceEnumPowerDomains = list_components<zes_pwr_handle_t>;

inline ze_result_t FanGetState(zes_fan_handle_t fan, zes_fan_speed_units_t units, int32_t *speed) {
  require(units == ZES_FAN_SPEED_UNITS_PERCENT, "the fans count only in percent");
  *speed = is_first(fan) ? -1 : 40;
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t FrequencyGetState(zes_freq_handle_t domain, zes_freq_state_t *out) {
  expect(out, ZES_STRUCTURE_TYPE_FREQ_STATE);
  out->throttleReasons = is_first(domain) ? ZES_FREQ_THROTTLE_REASON_FLAG_THERMAL_LIMIT
                                          : ZES_FREQ_THROTTLE_REASON_FLAG_BURST_PWR_CAP;
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t PowerGetProperties(zes_pwr_handle_t domain, zes_power_properties_t *out) {
  expect(out, ZES_STRUCTURE_TYPE_POWER_PROPERTIES);
  out->onSubdevice = is_first(domain);
  out->minLimit = -1;
  out->maxLimit = is_first(domain) ? 100000 : 225000;
  return ZE_RESULT_SUCCESS;
}

} // namespace driver
