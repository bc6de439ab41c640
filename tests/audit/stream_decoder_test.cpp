#include "audit/decoders/stream_decoder.h"

#include <gmock/gmock.h>

#include "os/temp_directory.h"
#include "support/labels.h"

namespace freshet::audit {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::HasSubstr;

LABEL_FILE({quick});

/// It gives back the value, unless the key tells it to misbehave.
constexpr const char* kMoodyDecoder = R"sh(echo loading; echo ready
while read -r number key_size size; do
  case $(head -c "$key_size") in
    pid) printf '%s ok %s\n%s\n' "$number" "${#1}" "$1" ;;
    refuse) head -c "$size" >/dev/null; printf '%s error 2\nno\n' "$number" ;;
    crash) echo 'out of luck' >&2; exit 3 ;;
    hang) sleep 600 ;;
    mutter) yes >&2 ;;
    babble) yes ;;
    ramble) cat /dev/zero ;;
    boast) printf '%s ok 99999999999\n' "$number"; cat /dev/zero ;;
    miscount) printf '%s ok 2\nabc\n' "$number" ;;
    misnumber) printf '0 ok 1\nx\n' ;;
    *) head -c "$size" >value; printf '%s ok %s\n' "$number" "$size"; cat value; echo ;;
  esac
done)sh";

class MoodyDecoder : public testing::Test {
 protected:
  StreamOptions options() const {
    return {.arguments = {"sh", "-c", R"(cd "$1"; set -- $$; )"s + kMoodyDecoder, "sh", directory_.path()}};
  }

  static std::string outcome(StreamDecoder& decoder, std::string_view key, std::string_view value = {}) {
    try {
      return decoder.decode(key, value);
    } catch (const FormatError& error) {
      return "lost: "s + error.what();
    } catch (const ConfigError& error) {
      return "given up: "s + error.what();
    }
  }

 private:
  os::TempDirectory directory_;
};

TEST_F(MoodyDecoder, ServesAllValuesFromOneProcessThatEndsWithIt) {
  std::optional<StreamDecoder> decoder(options());
  const std::string pid = outcome(*decoder, "pid");
  for (const std::string& value : {""s, "a\n\0\xff\n"s, std::string(1'000'000, 'x')})
    EXPECT_TRUE(outcome(*decoder, "k", value) == value) << value.size();
  EXPECT_THAT(outcome(*decoder, "refuse", "x"), HasSubstr("lost: the decoder cannot read the value"));
  EXPECT_EQ(outcome(*decoder, "pid"), pid);
  decoder.reset();
  EXPECT_NE(::kill(std::stoi(pid), 0), 0);
}

TEST_F(MoodyDecoder, ABreakdownCostsOnlyItsKey) {
  StreamDecoder decoder(options());
  for (const auto& [key, problem] : {std::pair("crash", "ended"),
                                     {"babble", "no reply"},
                                     {"ramble", "too long"},
                                     {"boast", "printed over 64"},
                                     {"miscount", "no reply"},
                                     {"misnumber", "no reply"}}) {
    EXPECT_THAT(outcome(decoder, key), testing::AllOf(testing::StartsWith("lost: "), HasSubstr(problem))) << key;
    EXPECT_EQ(outcome(decoder, "k", "next"), "next") << key;
  }
  // Neither takes in the rest of its request.
  const std::string large(1'000'000, 'x');
  EXPECT_THAT(outcome(decoder, "crash", large), HasSubstr("ended"));
  EXPECT_THAT(outcome(decoder, "babble", large), HasSubstr("printed before it had read its input"));
}

TEST_F(MoodyDecoder, AHangEndsAtTheDeadlineOrAtAStop) {
  StreamOptions hasty = options();
  hasty.patience = 50ms;
  StreamDecoder decoder(hasty);
  for (const char* key : {"hang", "mutter"}) EXPECT_THAT(outcome(decoder, key), HasSubstr("did not answer in time"));

  std::stop_source stop;
  StreamOptions stoppable = options();
  stoppable.stop = stop.get_token();
  StreamDecoder stopped(stoppable);
  EXPECT_EQ(outcome(stopped, "k", "x"), "x");
  stop.request_stop();
  EXPECT_THROW(stopped.decode("hang", ""), Stopped);
}

TEST_F(MoodyDecoder, IsGivenUpForAWhileIfItKeepsBreakingDown) {
  for (const Duration rest : {Duration(10min), Duration(0)}) {
    StreamOptions resting = options();
    resting.rest = rest;
    StreamDecoder decoder(resting);
    for (std::size_t count = 1; count < StreamDecoder::kMostBreakdowns; ++count)
      EXPECT_THAT(outcome(decoder, "crash"), testing::StartsWith("lost: "));
    const std::string last = outcome(decoder, "crash");
    EXPECT_THAT(last, testing::MatchesRegex("given up: broke down on 10 .*out of luck"));
    EXPECT_EQ(outcome(decoder, "k", "x"), rest == Duration(0) ? "x" : last);
  }
}

TEST_F(MoodyDecoder, IsForgivenOldBreakdowns) {
  StreamDecoder decoder(options());
  for (std::size_t count = 1; count < StreamDecoder::kMostBreakdowns; ++count) outcome(decoder, "crash");
  for (std::uint64_t count = 0; count < StreamDecoder::kBreakdownWindow; ++count) outcome(decoder, "pid");
  EXPECT_THAT(outcome(decoder, "crash"), testing::StartsWith("lost: "));
}

TEST_F(MoodyDecoder, MustSayThatItIsReady) {
  StreamDecoder silent({.arguments = {"cat"}, .start_patience = 20ms});
  EXPECT_EQ(outcome(silent, "k"), R"(given up: cannot be run: before it printed "ready", it did not answer in time)");
}

}  // namespace
}  // namespace freshet::audit
