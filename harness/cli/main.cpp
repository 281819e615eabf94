// The grammar of the command line. What each subcommand does is in a file of its own.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <span>

#include "harness/cli/arguments.h"
#include "harness/cli/exit_handling.h"
#include "histories/format/files.h"
#include "histories/workload/workload.h"
#include "redlin/version.h"

namespace redlin::cli {
namespace {

// An empty value is most often a shell variable that was not set, and must not pass for the default.
template <class Value>
CLI::Option* add_value(CLI::App& app, const std::string& name, Value& value, const char* type,
                       const char* help) {
  return app.add_option(name, value, help)
      ->type_name(type)
      ->check(CLI::Validator([](const std::string& text) { return text.empty() ? "its value is empty" : ""; },
                             ""));
}

// --help lists the options that follow under this heading.
void begin_group(CLI::App& app, const char* heading) { app.option_defaults()->group(heading); }

void add_output_options(CLI::App& app, Arguments& arguments) {
  begin_group(app, "Output");
  app.add_flag("--json", arguments.json, "Print the result as one JSON object");
  add_value(app, "--out", arguments.out, "DIR",
            "Write the reports and failing histories here [redlin-out, on failure]");
  add_value(app, "--allow", arguments.allow, "FILE", "Accept the anomalies that this file lists");
  add_value(app, "--write-allow", arguments.write_allow, "FILE",
            "Add the anomalies found to this allow file");
}

void add_judging_options(CLI::App& app, Arguments& arguments) {
  begin_group(app, "Judging");
  add_value(app, "--dialect", arguments.dialect, "NAME",
            "Judge as this server, such as redis-7.0, valkey or any [detected]");
  add_value(app, "--algorithm", arguments.algorithm, "NAME", "The search: fast or plain [fast]");
  add_value(app, "--memory", arguments.memory, "SIZE", "The most that checking one history may use [4G]");
  if (app.get_name() != "record")
    add_value(app, "--shard", arguments.shard, "I/N", "Do only the Ith of N shares of the work");
}

void add_tls_options(CLI::App& app, Arguments& arguments) {
  add_value(app, "--tls-ca", arguments.tls_ca, "FILE", "Trust this authority, in place of the system's");
  add_value(app, "--tls-cert", arguments.tls_cert, "FILE", "Present this client certificate");
  add_value(app, "--tls-key", arguments.tls_key, "FILE", "The client certificate's key");
  add_value(app, "--tls-name", arguments.tls_name, "NAME",
            "The name that the server's certificate must bear [the host]");
  app.add_flag("--tls-insecure", arguments.tls_insecure, "Do not check the server's certificate");
}

void add_target_options(CLI::App& app, Arguments& arguments) {
  begin_group(app, "Target");
  add_value(app, "--target", arguments.targets, "TARGET",
            "engine, model or a URL; repeat it for several URLs of one store [engine]")
      ->allow_extra_args(false);
  add_value(app, "--spawn", arguments.spawn, "COMMAND",
            "Start the server with this command, filling in {port} and {dir}");
  add_value(app, "--replica", arguments.replicas, "URL", "Also test this replica of the target; repeatable")
      ->allow_extra_args(false);
  add_value(app, "--spawn-replicas", arguments.spawn_replicas, "N",
            "Start N more with --spawn, and test them as replicas");
  add_value(app, "--spawn-cluster", arguments.spawn_cluster, "N", "Start N with --spawn, as one cluster");
  add_value(app, "--bug", arguments.bug, "NAME", "Plant this bug in the engine; `--bug list` names them");
  add_value(app, "--schedule", arguments.schedule, "NAME",
            "For the engine: seeded, lockstep, threads or mixed [mixed]");
  add_value(app, "--durability", arguments.durability, "NAME",
            "What a kill or a failover must keep: acknowledged or snapshot [run: acknowledged; replay: the "
            "file's]");
  add_value(app, "--patience", arguments.patience, "TIME",
            "A server that is silent for this long has hung [10s]");
  app.add_flag("--assume-room", arguments.assume_room,
               "Use a server that holds keys although it hides its memory limit");
  app.add_flag("--hash-tag", arguments.hash_tag, "Keep each round's keys on one shard of a proxy");
  add_value(app, "--skip", arguments.skip, "LIST",
            "Never send these commands or features, such as LMPOP,expiry")
      ->allow_extra_args(false);
  add_tls_options(app, arguments);
}

void add_scenario_bounds(CLI::App& app, Arguments& arguments) {
  add_value(app, "--crashes", arguments.crashes, "N",
            "How often clients may die or lose a reply, in all [0]");
  add_value(app, "--commands", arguments.commands, "N", "The most commands and sleeps of one client [200]");
  add_value(app, "--stall", arguments.stall, "TIME",
            "How long clients may stall while keys expire [explore: for ever; run: 10s]");
  add_value(app, "--scripts", arguments.script_folders, "DIR",
            "Another folder for a scenario's redlin.script; repeatable")
      ->allow_extra_args(false);
}

void add_program_options(CLI::App& app, Arguments& arguments) {
  begin_group(app, "Programs, which find the server in REDIS_URL");
  add_value(app, "--client", arguments.client_commands, "COMMAND",
            "A shell command whose requests redlin schedules; repeatable")
      ->allow_extra_args(false);
  add_value(app, "--setup", arguments.setup, "COMMAND", "Runs first, on an empty server");
  add_value(app, "--check", arguments.check, "COMMAND",
            "Runs last, and must exit with 0, as each client must");
}

void define_run(CLI::App& app, Arguments& arguments) {
  add_value(app, "--seed", arguments.seed, "N", "Decides the programs and the faults [random]");
  add_value(app, "--time", arguments.time, "TIME", "How long the run takes, shrinking included [10s]");
  add_value(app, "--rounds", arguments.rounds, "N", "Play only the first N rounds");
  add_value(app, "--clients", arguments.clients, "N",
            "How many clients race [each round chooses], or copies of --client");
  add_value(app, "--workload", arguments.workload, "NAME", "One of the workloads below [mixed]");
  add_value(app, "--faults", arguments.faults, "LIST",
            "Any of cut, kill, pause and move, or none [a few cuts]");
  add_value(app, "--require", arguments.require, "LIST",
            "Fail unless these commands or features are tested, such as scripts,WATCH")
      ->allow_extra_args(false);
  app.add_flag("--keep-going", arguments.keep_going,
               "List every distinct anomaly, rather than stop at the first");
  add_value(app, "--shrink-time", arguments.shrink_time, "TIME",
            "The most time for shrinking one anomaly [10s]");
  add_value(app, "--baseline", arguments.baseline, "URL|COMMAND",
            "Fail only on what this build does not do too; a command holds {port}");
  add_target_options(app, arguments);
  add_program_options(app, arguments);
  add_value(app, "--follow", arguments.follow, "FILE",
            "Run the programs once, under the schedule of a failure");
  begin_group(app, "Scenarios and programs");
  add_value(app, "--scenario", arguments.scenario, "FILE", "Run this Lua scenario in place of a workload");
  add_scenario_bounds(app, arguments);
  add_judging_options(app, arguments);
  add_output_options(app, arguments);
  std::string workloads = "Workloads:\n";
  for (const auto& [name, description] : workload_names())
    workloads += fmt::format("  {:<7} {}\n", name, description);
  app.footer(workloads + R"(
A URL is redis://[user:password@]host[:port][/db], rediss://... or unix:///path.
REDLIN_PASSWORD gives the password of a URL that has none.

Examples:
  redlin run --bug torn-exec
  redlin run --target redis://localhost:6379 --time 60s
  redlin run --spawn 'redis-server --bind 127.0.0.1 --port {port} --dir {dir}' --keep-going --out results
  redlin run --client 'npm test' --time 60s
  redlin run --scenario stock.lua --target redis://localhost:6379)");
}

void define_check(CLI::App& app, Arguments& arguments) {
  add_value(app, "paths", arguments.paths, "PATH", "History files, folders of them, or - for standard input")
      ->required();
  add_value(app, "--model", arguments.model, "NAME",
            "redis, or for Jepsen files register, kv, mutex, set or queue [redis]");
  add_value(app, "--time", arguments.time, "TIME", "The most that each file may take [60s after it is read]");
  app.add_flag("--draw", arguments.draw, "Draw passing histories in report.html too");
  add_judging_options(app, arguments);
  add_output_options(app, arguments);
  app.footer(R"(Examples:
  redlin check history.jsonl
  redlin check recordings/ --dialect valkey --json
  redlin check etcd.edn --model register)");
}

void define_record(CLI::App& app, Arguments& arguments) {
  add_value(app, "--listen", arguments.port, "PORT", "Where clients connect, on 127.0.0.1 [any free port]");
  add_value(app, "--keys", arguments.key_patterns, "PATTERN",
            "Read only these keys first, and know nothing of the others; repeatable [all]")
      ->allow_extra_args(false);
  app.add_flag("--cold-scripts", arguments.cold_scripts,
               "Hide the scripts that the server already holds, so that clients send their text");
  begin_group(app, "Target");
  add_value(app, "--target", arguments.targets, "TARGET", "engine or a URL [engine]")
      ->allow_extra_args(false);
  add_value(app, "--spawn", arguments.spawn, "COMMAND",
            "Start the server with this command, filling in {port} and {dir}");
  add_value(app, "--bug", arguments.bug, "NAME", "Plant this bug in the engine; `--bug list` names them");
  add_value(app, "--patience", arguments.patience, "TIME",
            "How long to wait for the server's answers to redlin itself [10s]");
  add_tls_options(app, arguments);
  add_judging_options(app, arguments);
  add_value(app, "--time", arguments.time, "TIME", "The most that judging may take [60s]");
  add_output_options(app, arguments);
  app.get_option("--out")->description("Write the history and the reports here [redlin-out]");
  app.add_flag("--draw", arguments.draw, "Draw a passing history in report.html too");
  app.footer(R"(After --, a command to run. It finds the proxy in REDIS_URL, REDIS_HOST and REDIS_PORT.
Without one, the recording lasts until Ctrl-C.

Examples:
  redlin record --spawn 'redis-server --bind 127.0.0.1 --port {port} --dir {dir}' -- npm test
  redlin record --target redis://localhost:6379 --keys 'jobs:*' --listen 7000)");
}

void define_replay(CLI::App& app, Arguments& arguments) {
  add_value(app, "paths", arguments.paths, "PATH", "History files, folders of them, or - for standard input")
      ->required();
  add_value(app, "--runs", arguments.runs, "N", "How often to run each program [more for one that races]");
  add_value(app, "--time", arguments.time, "TIME", "Start no further run of a file after this long [10s]");
  add_value(app, "--seed", arguments.seed, "N", "The engine's first schedule [the file's]");
  add_target_options(app, arguments);
  add_judging_options(app, arguments);
  add_output_options(app, arguments);
  app.footer(R"(Examples:
  redlin replay redlin-out/torn-exec.jsonl --bug torn-exec
  redlin replay regressions/ --spawn 'redis-server --bind 127.0.0.1 --port {port} --dir {dir}')");
}

void define_export(CLI::App& app, Arguments& arguments) {
  add_value(app, "path", arguments.paths, "FILE", "A history with an anomaly, or - for standard input")
      ->required()
      ->expected(1);
  add_value(app, "--as", arguments.form, "NAME",
            "redis-cli for steps in a fixed order, or python for any case")
      ->required();
  add_value(app, "--dialect", arguments.dialect, "NAME",
            "Judge as this server, such as redis-7.0, valkey or any [detected]");
  app.footer(R"(Examples:
  redlin export redlin-out/watch-misses-write.jsonl --as redis-cli
  redlin export redlin-out/torn-exec.jsonl --as python > reproduce.py)");
}

void define_explore(CLI::App& app, Arguments& arguments) {
  add_value(app, "scenario", arguments.scenario, "FILE", "A Lua scenario, unless there is a --client");
  add_scenario_bounds(app, arguments);
  add_value(app, "--dialect", arguments.dialect, "NAME",
            "Behave as this server, such as redis-8, valkey or any [redis-7.0; redis-8 for programs]");
  add_value(app, "--time", arguments.time, "TIME", "Give up after this long [10m]");
  add_value(app, "--memory", arguments.memory, "SIZE", "Give up at this much memory [4G]");
  add_program_options(app, arguments);
  add_value(app, "--clients", arguments.clients, "N", "Start this many copies of a single --client [1]");
  add_value(app, "--patience", arguments.patience, "TIME",
            "A program that is silent for this long has hung [10s]");
  add_output_options(app, arguments);
  app.footer(R"(Examples:
  redlin explore --setup 'python seed.py' --client 'python buy.py' --clients 3 --check 'python check.py'
  redlin explore stock.lua
  redlin explore lock.lua --crashes 1 --stall 5s

Programs and scenarios to start from are in examples/, which is installed under share/redlin.)");
}

void define_serve(CLI::App& app, Arguments& arguments) {
  add_value(app, "--port", arguments.port, "N", "0 takes any free port [6379]");
  add_value(app, "--bind", arguments.bind, "ADDRESS",
            "Where to listen; the server asks for no password [127.0.0.1]");
  add_value(app, "--threads", arguments.threads, "N", "How many threads serve [half the cores]");
  add_value(app, "--bug", arguments.bug, "NAME", "Plant this bug; `--bug list` names them");
  app.footer("Example:\n  redlin serve --port 7000");
}

void define_merge(CLI::App& app, Arguments& arguments) {
  add_value(app, "paths", arguments.paths, "DIR", "The --out folders of the shards")->required();
  add_output_options(app, arguments);
  app.footer("Example:\n  redlin merge shard-1 shard-2 --out merged");
}

struct Subcommand {
  const char* name;
  const char* summary;
  void (*define)(CLI::App&, Arguments&);
  int (*execute)(const Arguments&);
};

constexpr Subcommand subcommands[] = {
    {"run", "Generate concurrent transactions, run them on a target, and judge what comes back", define_run,
     run_command},
    {"check", "Judge recorded histories", define_check, check_command},
    {"record", "Record a program's traffic through a proxy, and judge the server's replies", define_record,
     record_command},
    {"replay", "Run saved programs again, and judge them anew", define_replay, replay_command},
    {"export", "Print a reproducer of an anomaly that needs no redlin", define_export, export_command},
    {"explore", "Try every interleaving of your programs, or of a scenario's clients", define_explore,
     explore_command},
    {"serve", "Serve the engine over RESP, with its data in memory only", define_serve, serve_command},
    {"merge", "Join the results of shards into one report", define_merge, merge_command},
};

// CLI11 would repeat every word that it did not expect, and any but the first may be a password.
std::string describe_stray_word(const CLI::App& app, const Arguments& arguments) {
  const std::string word = app.remaining(true).front();
  if (app.get_subcommands().empty() && !word.starts_with('-')) return "there is no subcommand " + word;
  const char* hint = "";
  if (word.find("://") != std::string::npos) hint = "; a URL goes after --target";
  if (!arguments.spawn.empty()) hint = "; is the --spawn command in quotes?";
  if (app.got_subcommand("record") && *hint == '\0') hint = "; the command to record goes after --";
  if (word == "-a" || word.starts_with("--pass"))
    hint = "; a password goes in the URL, or in REDLIN_PASSWORD";
  return fmt::format("{} was not expected{}", word.starts_with('-') ? word.substr(0, word.find('=')) : word,
                     hint);
}

int dispatch(int count, char** words, Arguments& arguments) {
  CLI::App app(
      "redlin: does this server run WATCH, MULTI/EXEC and Lua the way Redis does, under concurrency?",
      "redlin");
  app.set_version_flag("--version", fmt::format("redlin {}", version()));
  app.require_subcommand(0, 1);
  app.allow_extras();  // The subcommands inherit it.
  for (const Subcommand& each : subcommands) {
    CLI::App& subcommand = *app.add_subcommand(each.name, each.summary);
    // Defining the options of them all would add a millisecond to every check.
    if (std::find(words, words + count, std::string_view(each.name)) != words + count)
      each.define(subcommand, arguments);
  }
  app.footer(R"(Exit codes: 0 pass, 1 anomaly, 2 bad usage, bad input or unreachable target, 3 undecided.

Examples:
  redlin run
  redlin run --target redis://localhost:6379
  redlin check history.jsonl)");
  const auto bad_usage = [&](std::string_view cause) {
    const auto chosen = app.get_subcommands();
    return std::invalid_argument(
        fmt::format("{}\nSee `redlin {}--help`.", cause, chosen.empty() ? "" : chosen[0]->get_name() + ' '));
  };
  try {
    std::vector<const char*> given(words, words + count);
    if (count > 1 && given[1] == std::string_view("help")) given[1] = "--help";
    // What follows is another program's.
    const auto dashes = std::ranges::find(given, std::string_view("--"));
    if (dashes != given.end() && given[1] == std::string_view("record")) {
      arguments.command.assign(dashes + 1, given.end());
      if (arguments.command.empty()) throw bad_usage("a command must follow --");
      given.erase(dashes, given.end());
    }
    app.parse(static_cast<int>(given.size()), given.data());
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw bad_usage(error.what());
  }
  if (app.remaining_size(true) > 0) throw bad_usage(describe_stray_word(app, arguments));
  if (arguments.bug == "list") return list_bugs();
  for (const Subcommand& each : subcommands) {
    if (!app.got_subcommand(each.name)) continue;
    // Now, rather than at the end of a long run.
    if (!arguments.out.empty()) require_writable_folder(arguments.out);
    arguments.subcommand = each.name;
    return each.execute(arguments);
  }
  throw std::invalid_argument("a subcommand is needed\n\n" + app.help());
}

}  // namespace
}  // namespace redlin::cli

int main(int count, char** words) {
  redlin::cli::Arguments arguments{.program = count > 0 ? words[0] : "redlin"};
  try {
    return redlin::cli::dispatch(count, words, arguments);
  } catch (const std::exception& error) {
    return redlin::cli::conclude(error, std::span(words, count), arguments);
  }
}
