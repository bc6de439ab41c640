#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <vector>
#include "support/labels.h"

namespace freshet {
namespace {

LABEL_FILE({quick});

/// The row of each folder of src. A folder includes only from itself and from lower numbers.
const std::map<std::string, int> kLayerOfFolder{
    {"base", 0},    {"model", 1},        {"net", 1},      {"os", 2},       {"db", 2},       {"reader", 2},
    {"rules", 3},   {"memo", 3},         {"derive", 4},   {"redis", 5},    {"postgres", 5}, {"mysql", 5},
    {"config", 6},  {"drivers", 7},      {"client", 8},   {"follower", 8}, {"cache", 8},    {"sandbox", 8},
    {"audit", 9},   {"write_behind", 9}, {"gateway", 10}, {"journal", 9},  {"explain", 10}, {"monitor", 11},
    {"daemon", 12}, {"lab", 13},         {"cli", 14}};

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
  if (include.header == "boost/crc.hpp" || include.header.starts_with("boost/endian/") ||
      include.header.starts_with("boost/unordered/"))
    return false;
  if (include.header == "boost/pending/disjoint_sets.hpp") return false;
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

TEST(Layering, TheLowestLayersDoNoIo) {
  const std::set<std::string> without_io{"model", "db", "reader", "rules", "memo", "derive"};
  for (const IncludeLine& include : includes_in_src()) {
    if (!without_io.contains(first_folder(include.file))) continue;
    EXPECT_FALSE(may_do_io(include)) << include.file << " includes " << include.header;
  }
}

/// The folders of tests that have no counterpart in src: suites of the whole system, and what tests share.
const std::set<std::string> kOnlyInTests{"cases",    "chaos",   "explorer", "fakes",   "fuzz",
                                         "layering", "package", "support",  "tutorial"};

using TreeFiles = std::map<std::string, int>;

/// For `top` and each folder below it, how many files lie loose in it. The paths are relative to `top`.
TreeFiles loose_files_under(const std::string& top) {
  const std::filesystem::path root = FRESHET_SOURCE_DIR "/" + top;
  TreeFiles folders;
  for (std::filesystem::recursive_directory_iterator entry(root), end; entry != end; ++entry) {
    if (entry->path().filename() == "node_modules" || entry->path().filename() == "__pycache__") {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      ++folders[entry->path().parent_path().lexically_relative(root)];
    }
  }
  return folders;
}

std::set<std::string> subfolders_of(const std::string& top) {
  std::set<std::string> names;
  for (const auto& [folder, count] : loose_files_under(top)) names.insert(first_folder(folder));
  names.erase(".");
  return names;
}

TEST(Layering, NoFolderHasMuchMoreThanThirtyLooseFiles) {
  for (const char* top : {"src", "tests"}) {
    const TreeFiles folders = loose_files_under(top);
    ASSERT_FALSE(folders.empty());
    for (const auto& [folder, count] : folders) EXPECT_LE(count, 32) << top << "/" << folder << " needs subfolders.";
  }
}

TEST(Layering, BothDatabasesHaveTheSameSubfolders) {
  ASSERT_FALSE(subfolders_of("src/postgres").empty());
  EXPECT_EQ(subfolders_of("src/postgres"), subfolders_of("src/mysql"));
}

TEST(Layering, EachFolderOfTestsNamesAFolderOfTheSource) {
  const std::set<std::string> sources = subfolders_of("src");
  const std::set<std::string> tests = subfolders_of("tests");
  ASSERT_FALSE(tests.empty());
  for (const std::string& folder : tests) {
    EXPECT_TRUE(sources.contains(folder) || kOnlyInTests.contains(folder)) << "There is no src/" << folder;
  }
}

TEST(Layering, NoticesABreach) {
  EXPECT_FALSE(respects_layers({"rules/rule.h", "redis/resp/resp.h", true}));
  EXPECT_FALSE(respects_layers({"follower/applier.h", "sandbox/redis_server.h", true}));
  EXPECT_FALSE(respects_layers({"rules/rule.h", "../redis/resp.h", true}));
  EXPECT_FALSE(respects_layers({"unlisted/file.h", "string", false}));
  for (const char* header : {"fstream", "unistd.h", "sys/socket.h", "libpq-fe.h", "boost/asio.hpp"}) {
    EXPECT_TRUE(may_do_io({"rules/rule.h", header, false})) << header;
  }
}

}  // namespace
}  // namespace freshet
