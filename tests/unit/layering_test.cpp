#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace freshet {
namespace {

/// The row of each folder of src. A folder includes only from itself and from lower numbers.
const std::map<std::string, int> kLayerOfFolder{{"base", 0},     {"protocol", 1}, {"rules", 2}, {"net", 3},
                                                {"redis", 4},    {"postgres", 5}, {"mysql", 5}, {"client", 6},
                                                {"follower", 7}, {"gateway", 7},  {"audit", 7}, {"sandbox", 7},
                                                {"monitor", 8},  {"lab", 8},      {"app", 9}};

struct IncludeLine {
  std::string file;  ///< Relative to src.
  std::string header;
  bool is_ours = false;  ///< Written in quotes.
};

std::string first_folder(const std::string& path) {
  return path.substr(0, path.find('/'));
}

std::vector<IncludeLine> includes_in_src() {
  const std::filesystem::path src = FRESHET_SOURCE_DIR "/src";
  std::vector<IncludeLine> includes;
  for (const std::filesystem::path& path : std::filesystem::recursive_directory_iterator(src)) {
    if (path.extension() != ".h" && path.extension() != ".cpp") continue;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with("#include ")) continue;
      const std::size_t open = line.find_first_of("\"<");
      const std::size_t close = line.find_first_of("\">", open + 1);
      includes.push_back({path.lexically_relative(src), line.substr(open + 1, close - open - 1), line.at(open) == '"'});
    }
  }
  return includes;
}

bool respects_layers(const IncludeLine& include) {
  const auto from = kLayerOfFolder.find(first_folder(include.file));
  const auto to = kLayerOfFolder.find(first_folder(include.header));
  if (from == kLayerOfFolder.end()) return false;
  if (!include.is_ours) return true;
  return to != kLayerOfFolder.end() && (to == from || to->second < from->second);
}

// Libraries are allowed by name, so that a new one needs a decision. The standard library is allowed but for its I/O.
bool may_do_io(const IncludeLine& include) {
  if (include.is_ours) return false;
  if (include.header.find_first_of("./") == std::string::npos) {
    return std::set<std::string>{"csignal", "cstdio", "filesystem", "fstream", "iostream"}.contains(include.header);
  }
  if (include.header == "boost/crc.hpp" || include.header.starts_with("boost/endian/")) return false;
  return include.header == "fmt/os.h" ||
         !std::set<std::string>{"fmt", "nlohmann", "re2"}.contains(first_folder(include.header));
}

TEST(Layering, EachFolderIncludesOnlyFromTheRowsAboveIt) {
  const std::vector<IncludeLine> includes = includes_in_src();
  ASSERT_FALSE(includes.empty());
  for (const IncludeLine& include : includes) {
    EXPECT_TRUE(respects_layers(include)) << include.file << " includes " << include.header;
  }
}

TEST(Layering, ProtocolAndRulesDoNoIo) {
  for (const IncludeLine& include : includes_in_src()) {
    if (!include.file.starts_with("protocol/") && !include.file.starts_with("rules/")) continue;
    EXPECT_FALSE(may_do_io(include)) << include.file << " includes " << include.header;
  }
}

TEST(Layering, NoticesABreach) {
  EXPECT_FALSE(respects_layers({"rules/rule.h", "redis/resp.h", true}));
  EXPECT_FALSE(respects_layers({"follower/apply.h", "sandbox/process.h", true}));
  EXPECT_FALSE(respects_layers({"rules/rule.h", "../redis/resp.h", true}));
  EXPECT_FALSE(respects_layers({"unlisted/file.h", "string", false}));
  for (const char* header : {"fstream", "unistd.h", "sys/socket.h", "libpq-fe.h", "boost/asio.hpp"}) {
    EXPECT_TRUE(may_do_io({"rules/rule.h", header, false})) << header;
  }
}

}  // namespace
}  // namespace freshet
