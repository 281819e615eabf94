#include "protocol/conversation.h"

#include <gtest/gtest.h>
#include <boost/algorithm/string.hpp>

#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// An array is shown by its first word. Brackets hold EXEC's replies, and braces several confirmations.
std::string outline(const Reply& reply) {
  const Array* items = reply.as<Array>();
  if (items == nullptr) return reply.is<Error>() ? "error" : show_reply(reply);
  if (!items->empty() && items->front().is<Bulk>()) return items->front().as<Bulk>()->bytes;
  std::vector<std::string> parts;
  for (const Reply& item : *items) parts.push_back(outline(item));
  const std::string inside = boost::join(parts, " ");
  return reply.type == ReplyType::several ? "{" + inside + "}" : "[" + inside + "]";
}

// Commands are separated by semicolons. In `wire` a space ends a line, and a bare word is a bulk string.
std::string converse(const std::string& commands, const std::string& wire) {
  Conversation conversation;
  std::vector<std::string> parts;
  std::vector<std::string> words;
  for (const std::string& command : boost::split(parts, commands, boost::is_any_of(";")))
    conversation.sent(Command(boost::split(words, command, boost::is_any_of(" "))));
  std::string bytes;
  for (const std::string& word : boost::split(words, wire, boost::is_any_of(" "))) {
    if (std::isalpha(word[0]) != 0) bytes += "$" + std::to_string(word.size()) + "\r\n";
    bytes += word + "\r\n";
  }
  ReplyParser parser;
  std::vector<Answer> answers;
  for (std::string_view rest = bytes; !rest.empty();)
    conversation.received(parser.parse(rest).value(), answers);
  parts.clear();
  for (const Answer& answer : answers)
    parts.push_back((answer.is_push ? ">" : "") + (answer.reply ? outline(*answer.reply) : "silent"));
  EXPECT_EQ(conversation.unanswered(), 0U);
  return boost::join(parts, " ");
}

TEST(Conversation, MatchesWhatRealServersSend) {
  struct Case {
    std::string name, commands, wire, expected;
  };
  const std::vector<Case> cases{
      {"a list that looks like a message", "LRANGE k 0 -1", "*3 message a x", "message"},
      {"messages between replies", "SUBSCRIBE a b;PING",
       "*3 subscribe a :1 *3 subscribe b :2 *3 message a x *2 pong p *3 message b y",
       "{subscribe subscribe} >message pong >message"},
      {"no arguments", "SUBSCRIBE a a b;PSUBSCRIBE p;UNSUBSCRIBE;UNSUBSCRIBE;PUNSUBSCRIBE;LRANGE k 0 -1",
       "*3 subscribe a :1 *3 subscribe a :1 *3 subscribe b :2 *3 psubscribe p :3 *3 unsubscribe b :2 "
       "*3 unsubscribe a :1 *3 unsubscribe $-1 :1 *3 punsubscribe p :0 *3 message a x",
       "{subscribe subscribe subscribe} psubscribe {unsubscribe unsubscribe} unsubscribe punsubscribe "
       "message"},
      {"a refusal", "SUBSCRIBE a b;PING", "-NOPERM +PONG", "error PONG"},
      {"too few confirmations", "SUBSCRIBE a b;PING", "*3 subscribe a :1 *2 pong p", "subscribe pong"},
      {"RESP3", "HELLO 3;SUBSCRIBE a;LRANGE k 0 -1",
       "%1 server redis >3 subscribe a :1 >3 message a x *3 message a x >2 invalidate *1 k",
       "server subscribe >message message >invalidate"},
      {"back to RESP2", "HELLO 3;SUBSCRIBE a;HELLO 2",
       "%1 server redis >3 subscribe a :1 *2 server redis *3 message a x",
       "server subscribe server >message"},
      {"RESET", "SUBSCRIBE a;RESET;LRANGE k 0 -1", "*3 subscribe a :1 +RESET *3 message a x",
       "subscribe RESET message"},
      {"a moved shard", "SSUBSCRIBE a;LRANGE k 0 -1",
       "*3 ssubscribe a :1 *3 sunsubscribe a :0 *3 smessage a x", "ssubscribe >sunsubscribe smessage"},
      {"EXEC on Redis 7.0", "MULTI;SUBSCRIBE a b;PUBLISH a x;UNSUBSCRIBE;EXEC;PING",
       "+OK +QUEUED +QUEUED +QUEUED *3 *3 subscribe a :1 *3 subscribe b :2 *3 message a x :1 "
       "*3 unsubscribe b :1 *3 unsubscribe a :0 +PONG",
       "OK QUEUED QUEUED QUEUED [{subscribe subscribe} (integer) 1 {unsubscribe unsubscribe}] >message PONG"},
      {"EXEC on Redis 8.8", "MULTI;SUBSCRIBE a;PUBLISH a x;UNSUBSCRIBE;EXEC;PING",
       "+OK +QUEUED +QUEUED +QUEUED *3 *3 subscribe a :1 :1 *3 unsubscribe a :0 *3 message a x +PONG",
       "OK QUEUED QUEUED QUEUED [subscribe (integer) 1 unsubscribe] >message PONG"},
      {"an EXEC that is too short", "MULTI;PING;PING;EXEC;PING", "+OK +QUEUED +QUEUED *1 +PONG +PONG",
       "OK QUEUED QUEUED [PONG] PONG"},
      {"CLIENT REPLY OFF", "CLIENT REPLY OFF;SET k v;SUBSCRIBE a;PING;RESET", "*3 subscribe a :1 +RESET",
       "silent silent subscribe silent RESET"},
      {"CLIENT REPLY SKIP",
       "CLIENT REPLY SKIP;CLIENT REPLY SKIP;PING;INCR k;CLIENT REPLY SKIP;CLIENT REPLY ON", "-WRONGTYPE +OK",
       "silent silent silent error silent OK"},
      {"CLIENT REPLY refused", "CLIENT REPLY OFF;PING", "-NOPERM +PONG", "error PONG"},
      {"MONITOR", "MONITOR;RESET", "+OK +17.5 +RESET", "OK >17.5 RESET"},
  };
  for (const Case& each : cases) EXPECT_EQ(converse(each.commands, each.wire), each.expected) << each.name;
}

TEST(Conversation, RefusesWhatItCannotMatch) {
  EXPECT_THROW(converse("PING", "+PONG +PONG"), ProtocolError);
  EXPECT_THROW(converse("MULTI;CLIENT REPLY SKIP;EXEC;PING;PING", "+OK +QUEUED *1 +PONG"), ProtocolError);
}

}  // namespace
}  // namespace redlin
