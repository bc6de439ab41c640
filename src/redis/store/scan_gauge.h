#pragma once

#include <cstdint>

#include "model/slots.h"
#include "redis/client/connection.h"

namespace freshet::redis {

/// Tells from a SCAN cursor of a cluster's node how far the scan has got.
///
/// Redis before 7.4 and Valkey before 8 keep all keys in one table. Later ones have a table for each slot, go through
/// those in order, and put the slot in the cursor's low bits.
class ScanGauge {
 public:
  /// Asks the node which kind it is. One that will not say is taken for the later kind. Throws ConnectionError.
  explicit ScanGauge(Connection& node);

  /// From 0 to 1, for a node that has `slots`. Each slot counts the same, however many keys it has.
  double fraction(std::uint64_t cursor, const model::SlotSet& slots) const;

 private:
  bool goes_by_slot_;
};

}  // namespace freshet::redis
