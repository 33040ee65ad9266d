#include <new>

#include "arguments.h"
#include "retrodict/retrodict.h"
#include "terminal.h"

int main(int argc, char** argv) {
  using namespace retrodict::cli;
  try {
    return retrodict::with_mpi([&] { return run_command_line(argc, argv); });
  } catch (const retrodict::InputError& error) {
    tell(std::string("error: ") + error.what());
    return kBadInput;
  } catch (const std::bad_alloc&) {
    std::fputs("error: out of memory\n", stderr);
  } catch (const std::exception& error) {
    tell(std::string("error: ") + error.what());
  }
  return kFailure;
}
