fn main() -> std::process::ExitCode {
    wavelens::run()
}
