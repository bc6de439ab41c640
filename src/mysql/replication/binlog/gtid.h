#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "mysql/replication/binlog/event.h"

namespace freshet::mysql::binlog {

/// One of MySQL's global transaction ids.
struct Gtid {
  std::string source;  ///< A server's UUID in hex with no dashes, and ":tag" if it has one.
  std::uint64_t number = 0;

  /// From a `gtid` or a `tagged_gtid`. Throws FormatError.
  static Gtid parse(const Event& event);

  bool operator==(const Gtid&) const = default;
};

class GtidSet {
 public:
  /// As the server prints it: "uuid:1-5:7:tag:1,uuid:3". Throws FormatError.
  explicit GtidSet(std::string_view text = {});

  bool contains(const Gtid& gtid) const;

 private:
  std::map<std::string, std::map<std::uint64_t, std::uint64_t>> firsts_;  ///< By source, and by each range's last.
};

}  // namespace freshet::mysql::binlog
