// Typed replies: what each protocol makes of them, on the wire too, and which of them are the same to a
// client.
#include <gtest/gtest.h>

#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin {
namespace {

std::string wire_of(const Reply& reply) {
  std::string wire;
  append_reply(wire, reply);
  return wire;
}

// Feeds the parser one byte at a time.
Reply reply_on(std::string_view wire) {
  ReplyParser parser;
  std::string buffer;
  for (std::size_t at = 0; at < wire.size(); ++at) {
    std::string_view rest = buffer += wire[at];
    if (auto reply = parser.parse(rest)) return at + 1 == wire.size() ? *reply : Error{"ENDED early"};
    buffer = std::string(rest);
  }
  return Error{"INCOMPLETE reply"};
}

Reply real_of(const std::string& digits) { return {ReplyType::real, Bulk{digits}}; }

TEST(TypedReply, HasItsOwnFormInEachProtocol) {
  struct Forms {
    Reply reply;
    std::string resp2;
    std::string resp3;
  };
  const Array pair{Bulk{"m"}, real_of("1.5")};
  const std::vector<Forms> cases{
      {null_string, "$-1\r\n", "_\r\n"},
      {null_array, "*-1\r\n", "_\r\n"},
      {null_resp3, "$-1\r\n", "_\r\n"},
      {{ReplyType::boolean, Integer{1}}, ":1\r\n", "#t\r\n"},
      {{ReplyType::boolean, Integer{0}}, ":0\r\n", "#f\r\n"},
      {real_of("-inf"), "$4\r\n-inf\r\n", ",-inf\r\n"},
      {{ReplyType::big_number, Bulk{"12"}}, "$2\r\n12\r\n", "(12\r\n"},
      {{ReplyType::verbatim, Bulk{"txt:a\r\n"}}, "$3\r\na\r\n\r\n", "=7\r\ntxt:a\r\n\r\n"},
      {{ReplyType::map, Array{}}, "*0\r\n", "%0\r\n"},
      {{ReplyType::map, pair}, "*2\r\n$1\r\nm\r\n$3\r\n1.5\r\n", "%1\r\n$1\r\nm\r\n,1.5\r\n"},
      {{ReplyType::set, Array{Integer{1}}}, "*1\r\n:1\r\n", "~1\r\n:1\r\n"},
      {{ReplyType::push, Array{Integer{1}}}, "*1\r\n:1\r\n", ">1\r\n:1\r\n"},
      {{ReplyType::pairs, pair}, "*2\r\n$1\r\nm\r\n$3\r\n1.5\r\n", "*1\r\n*2\r\n$1\r\nm\r\n,1.5\r\n"},
      {{ReplyType::keyed, pair}, "*1\r\n*2\r\n$1\r\nm\r\n$3\r\n1.5\r\n", "%1\r\n$1\r\nm\r\n,1.5\r\n"},
      {Array{Reply(ReplyType::set, Array{null_array})}, "*1\r\n*1\r\n*-1\r\n", "*1\r\n~1\r\n_\r\n"},
  };
  for (const Forms& forms : cases) {
    for (const Protocol protocol : {Protocol::resp2, Protocol::resp3}) {
      const std::string& wire = protocol == Protocol::resp2 ? forms.resp2 : forms.resp3;
      const Reply converted = in_protocol(forms.reply, protocol);
      EXPECT_EQ(wire_of(converted), wire);
      EXPECT_TRUE(reply_on(wire) == converted) << show_bytes(wire);
      EXPECT_TRUE(in_protocol(converted, protocol) == converted) << show_bytes(wire);
    }
  }
}

TEST(TypedReply, IsTheSameToAClientOnlyInTheSameType) {
  const Array pair{Bulk{"f"}, Bulk{"v"}};
  const std::vector<std::tuple<Reply, Reply, bool>> cases{
      {real_of("1.5"), real_of("1.50"), true},
      {real_of("1.5"), real_of("1.6"), false},
      {real_of("0"), real_of("-0"), false},
      {real_of("1.5"), Bulk{"1.5"}, false},
      {Bulk{"1.5"}, Bulk{"1.50"}, false},
      {{ReplyType::boolean, Integer{1}}, Integer{1}, false},
      {{ReplyType::map, pair}, pair, false},
      {Array{Reply(ReplyType::map, pair)}, Array{Reply(ReplyType::set, pair)}, false},
      {null_resp3, null_string, false},
      {null_resp3, Null{Null::Shape::unrecorded}, true},
  };
  for (const auto& [left, right, is_same] : cases) {
    EXPECT_EQ(equivalent(left, right), is_same) << show_reply(left) << " and " << show_reply(right);
    EXPECT_EQ(equivalent(right, left), is_same) << show_reply(right) << " and " << show_reply(left);
  }
}

TEST(Resp3, AttributesAreDroppedAndALongErrorIsAnError) {
  EXPECT_TRUE(reply_on("|1\r\n+ttl\r\n:3\r\n:7\r\n") == Reply(Integer{7}));
  EXPECT_TRUE(reply_on("*2\r\n|1\r\n+a\r\n*1\r\n:1\r\n:7\r\n|0\r\n:8\r\n") ==
              Reply(Array{Integer{7}, Integer{8}}));
  EXPECT_TRUE(reply_on("!6\r\nERR no\r\n") == Reply(Error{"ERR no"}));
}

TEST(Resp3, BadRepliesAreRefused) {
  for (const std::string_view wire :
       {"_x\r\n", "#\r\n", "#true\r\n", "%-1\r\n", "~-1\r\n", ">-1\r\n", "=-1\r\n", "=3\r\ntxt\r\n",
        "=4\r\ntext\r\n", ",1\n", "%8388609\r\n", "*?\r\n"}) {
    EXPECT_THROW(reply_on(wire), ProtocolError) << show_bytes(wire);
  }
}

}  // namespace
}  // namespace redlin
