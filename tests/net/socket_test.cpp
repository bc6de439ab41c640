#include "net/socket.h"

#include <gmock/gmock.h>

#include <array>

#include "net/reserved_port.h"
#include "support/labels.h"
#include "support/servers/listener.h"

namespace freshet::net {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

LABEL_FILE({quick});

class SocketTest : public testing::Test {
 protected:
  std::string deliver_one_byte(support::Listener& listener, const std::string& host) {
    Socket::connect(host, listener.port(), deadline_).send("x", deadline_);
    return std::string(listener.accept(deadline_).receive(buffer_, deadline_));
  }

  const Instant deadline_ = now() + 60s;
  support::Listener listener_;
  std::array<char, 16> buffer_{};
};

TEST_F(SocketTest, ConnectsByAddressAndByName) {
  EXPECT_EQ(deliver_one_byte(listener_, "127.0.0.1"), "x");
  EXPECT_EQ(deliver_one_byte(listener_, "localhost"), "x");
}

// A mapped address goes through an IPv6 socket, and works where the loopback interface has no ::1, as in containers.
TEST_F(SocketTest, ConnectsOverIpv6) {
  support::Listener listener("::ffff:127.0.0.1");
  EXPECT_EQ(deliver_one_byte(listener, "::ffff:127.0.0.1"), "x");
}

TEST_F(SocketTest, IsRefusedByAPortThatIsOnlyReserved) {
  const ReservedPort port;
  EXPECT_THAT([&] { Socket::connect("127.0.0.1", port.number(), deadline_); },
              ThrowsMessage<ConnectionError>(HasSubstr("refused")));
}

TEST_F(SocketTest, GivesUpAtTheDeadline) {
  EXPECT_THROW(listener_.accept(now() + 10ms), ConnectionError);
  Socket socket = Socket::connect("127.0.0.1", listener_.port(), deadline_);
  EXPECT_EQ(socket.try_receive(buffer_), "");
  EXPECT_THAT([&] { socket.receive(buffer_, now() + 10ms); }, ThrowsMessage<ConnectionError>(HasSubstr("in time")));
  EXPECT_THAT([&] { socket.send(std::string(64U << 20U, 'x'), now() + 10ms); },
              ThrowsMessage<ConnectionError>(HasSubstr("in time")));
}

TEST_F(SocketTest, ReportsAClosedPeerWithoutASignal) {
  Socket socket = Socket::connect("127.0.0.1", listener_.port(), deadline_);
  listener_.accept(deadline_);
  EXPECT_THAT([&] { socket.receive(buffer_, deadline_); }, ThrowsMessage<ConnectionError>(HasSubstr("closed")));
  const auto keep_sending = [&] {
    while (now() < deadline_) socket.send("x", deadline_);
  };
  EXPECT_THAT(keep_sending, ThrowsMessage<ConnectionError>(HasSubstr("Broken pipe")));
}

}  // namespace
}  // namespace freshet::net
