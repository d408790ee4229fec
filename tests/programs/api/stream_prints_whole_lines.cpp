// A stream has printed by the time its kernel completes, and never mixes work-items' lines.
#include "../../support/check.hpp"

#include <unistd.h>

/// What a command group writes to the standard output.
template <class Group> std::string printed(sycl::queue &q, Group group) {
  std::FILE *file = std::tmpfile();
  const int real = dup(STDOUT_FILENO);
  CHECK(file && real >= 0);
  dup2(fileno(file), STDOUT_FILENO);
  q.submit(group).wait_and_throw();
  dup2(real, STDOUT_FILENO);
  close(real);
  CHECK(std::fseek(file, 0, SEEK_SET) == 0);
  std::string text(1 << 16, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  return text;
}

int main() {
  sycl::queue q;
  CHECK(printed(q, [](sycl::handler &h) {
          sycl::stream out(1024, 256, h);
          h.single_task([=] {
            out << "longer than eight: " << -42 << ' ' << 7U << ' ' << true << ' ' << 1.5f
                << sycl::endl;
            out << sycl::hex << sycl::showbase << 255 << ' ' << short(-1) << sycl::endl;
            out << sycl::fixed << sycl::setprecision(2) << sycl::setw(7) << sycl::showpos
                << 3.14159f << sycl::endl;
            out << sycl::int2(1, 2) << sycl::id(3, 4) << sycl::range(5) << " unflushed";
          });
        }) == "longer than eight: -42 7 true 1.5\n0xff 0xffff\n  +3.14\n{1, 2}{3, 4}{5} unflushed");

  const auto has_lines = [](const std::string &text, int count) {
    std::size_t size = 0;
    for (int i = 0; i < count; ++i) {
      const std::string line = "<" + std::to_string(i) + " of " + std::to_string(count) + ">\n";
      if (text.find(line) == std::string::npos) return false;
      size += line.size();
    }
    return size == text.size();
  };
  CHECK(has_lines(printed(q,
                          [](sycl::handler &h) {
                            sycl::stream out(16000, 16, h);
                            h.parallel_for(1000, [=](sycl::item<1> it) {
                              out << '<' << it[0] << " of " << it.get_range(0) << '>' << sycl::endl;
                            });
                          }),
                  1000));
  CHECK(has_lines(printed(q,
                          [](sycl::handler &h) {
                            sycl::stream out(1024, 16, h);
                            h.parallel_for(sycl::nd_range<1>(64, 16), [=](sycl::nd_item<1> it) {
                              out << '<' << it.get_global_id(0);
                              sycl::group_barrier(it.get_group());
                              out << " of 64>" << sycl::endl;
                            });
                          }),
                  64));

  // Each replay of a graph prints once.
  sycl::ext::oneapi::experimental::command_graph graph(q);
  graph.add([](sycl::handler &h) {
    sycl::stream out(16, 16, h);
    h.single_task([=] { out << "again"; });
  });
  const auto replay = [executable = graph.finalize()](sycl::handler &h) {
    h.ext_oneapi_graph(executable);
  };
  CHECK(printed(q, replay) == "again" && printed(q, replay) == "again");

  // Too much output is cut short.
  const std::string cut = printed(q, [](sycl::handler &h) {
    sycl::stream out(16, 16, h);
    h.parallel_for(5000, [=](sycl::id<1>) { out << 'x'; });
  });
  CHECK(cut.size() >= 16 && cut.size() < 5000 && cut == std::string(cut.size(), 'x'));
  std::puts("ok");
}
