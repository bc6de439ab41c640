#include "mysql/client/error_packet.h"

#include <algorithm>
#include <map>
#include <set>

#include "mysql/replication/binlog/bytes.h"

namespace freshet::mysql {

std::optional<ErrorPacket> ErrorPacket::parse(std::string_view packet) {
  if (packet.size() < 9 || packet[0] != '\xff' || packet[3] != '#') return std::nullopt;
  return ErrorPacket{static_cast<unsigned>(binlog::little_endian(packet.substr(1, 2))),
                     std::string(packet.substr(4, 5)), std::string(packet.substr(9))};
}

bool ErrorPacket::is_imitation() const {
  static const std::map<std::string_view, std::set<unsigned>> codes_of_state{
      {"08S01", {1047}},
      {"21S01", {1136}},
      {"25006", {1792}},
      {"28000", {1045}},
      {"40000", {3101}},
      {"40001", {kDeadlock}},
      {"42000", {1044, 1049, 1064, 1102, 1103, 1142, 1143, 1226, 1227, 1305, 1370, 1461}},
      {"42S02", {1146, 1932}},
      {"42S22", {1054}},
      {"70100", {1317, 1969}},
      {"HY000", {3,    1021, 1026, 1030, 1036, 1041, 1114, 1135, 1180, 1197, 1205, 1206, 1223,
                 1290, 1356, 1412, 1449, 1598, 1615, 1637, 1684, 1836, 3024, 3100, 3572}},
      {"HY001", {1037, 1038}}};
  // The standard keeps class 45 for users' own conditions.
  return state.starts_with("45") || std::ranges::any_of(codes_of_state, [this](const auto& entry) {
           return entry.first != state && entry.second.contains(code);
         });
}

bool ErrorPacket::may_end_session() const {
  const bool of_a_client = (code >= 2000 && code < 3000) || (code >= 5000 && code < 6000);
  return of_a_client || (code >= 1152 && code <= 1161) || code == 1053 || code == 1927 || code == 4031;
}

}  // namespace freshet::mysql
