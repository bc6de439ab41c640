#include "base/host_list.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "support/labels.h"

namespace freshet {
namespace {

using ::testing::ElementsAre;

LABEL_FILE({quick});

class Hosts : public testing::Test {
 protected:
  HostList list() const { return {key_, 3}; }

  /// The hosts that a new connection tries, when only `working` does.
  std::vector<std::size_t> tries_to_reach(std::size_t working) const {
    std::vector<std::size_t> tried;
    list().connect(std::nullopt, Instant::max(), HostList::kPatience, [&](std::size_t host, Instant /*deadline*/) {
      tried.push_back(host);
      if (host != working) throw ConnectionError("host " + std::to_string(host) + " is down");
    });
    return tried;
  }

 private:
  std::string key_ = std::to_string(now().time_since_epoch().count());
};

TEST_F(Hosts, AreTriedFromTheOneThatLastWorked) {
  EXPECT_THAT(tries_to_reach(2), ElementsAre(0, 1, 2));
  EXPECT_THAT(tries_to_reach(2), ElementsAre(2));
  EXPECT_THAT(tries_to_reach(1), ElementsAre(2, 0, 1));
  EXPECT_THAT([&] { tries_to_reach(3); }, testing::ThrowsMessage<ConnectionError>(testing::EndsWith(
                                              "(1) host 0 is down; (2) host 1 is down; (3) host 2 is down")));
}

TEST_F(Hosts, LeaveTimeToThoseAfterThem) {
  using namespace std::chrono_literals;
  std::vector<std::chrono::hours> allowed;
  const auto attempt = [&](std::size_t host, Instant deadline) {
    allowed.push_back(std::chrono::round<std::chrono::hours>(deadline - now()));
    if (allowed.size() % 3 != 0) throw ConnectionError("host " + std::to_string(host) + " is down");
  };
  list().connect(std::nullopt, now() + 8h, 24h, attempt);
  list().connect(std::nullopt, now() + 8h, 1h, attempt);
  EXPECT_THAT(allowed, ElementsAre(4h, 4h, 8h, 1h, 1h, 1h));
}

TEST_F(Hosts, AreTrustedUntilTheyAreInDoubtOrAnotherIsChosen) {
  tries_to_reach(1);
  list().doubt(0);
  EXPECT_TRUE(list().trusts(1));
  list().doubt(1);
  EXPECT_FALSE(list().trusts(1));
  tries_to_reach(1);
  EXPECT_TRUE(list().trusts(1));
  tries_to_reach(2);
  EXPECT_FALSE(list().trusts(1));
}

}  // namespace
}  // namespace freshet
