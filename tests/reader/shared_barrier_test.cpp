#include "reader/shared_barrier.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "support/labels.h"
#include "support/turnstile.h"

namespace freshet::reader {
namespace {

LABEL_FILE({quick});

/// Its queries are numbered from 1, and the first waits at a turnstile.
class SharingBarriers : public testing::Test {
 protected:
  std::future<model::Offset> ask() {
    return std::async(std::launch::async, [this] { return barrier.take(now() + support::kPatience).value().offset; });
  }

  support::Turnstile first_query;
  std::atomic<model::Offset> queries = 0;
  SharedBarrier barrier{[this] {
    const model::Offset number = ++queries;
    if (number == 1) first_query.wait();
    return model::Position{"era", number};
  }};
};

TEST_F(SharingBarriers, NobodyGetsTheAnswerOfAQueryThatWasAlreadyRunning) {
  std::future<model::Offset> first = ask();
  first_query.await_arrival();
  std::vector<std::future<model::Offset>> later(8);
  for (std::future<model::Offset>& answer : later) answer = ask();
  EXPECT_EQ(barrier.take(now() + Millis(20)), std::nullopt);
  EXPECT_EQ(queries, 1);

  first_query.open();
  EXPECT_EQ(first.get(), 1);
  for (std::future<model::Offset>& answer : later) EXPECT_GT(answer.get(), 1);
}

TEST(SharedBarrier, ReadersThatWaitTogetherShareAQuery) {
  constexpr int kReaders = 8;
  std::atomic<int> asked = 0;
  std::atomic<int> queries = 0;
  std::atomic<int> answered = 0;
  SharedBarrier barrier([&] {
    support::eventually([&] { return asked - answered == kReaders || answered > queries; });
    ++queries;
    return model::Position();
  });
  std::vector<std::jthread> readers(kReaders);
  for (std::jthread& reader : readers) {
    reader = std::jthread([&] {
      // Without sharing, every answer has a query of its own, and this never ends.
      while (answered <= queries && queries < 10'000) {
        ++asked;
        barrier.take(now() + support::kPatience);
        ++answered;
      }
    });
  }
  readers.clear();
  EXPECT_GT(answered, queries);
}

}  // namespace
}  // namespace freshet::reader
