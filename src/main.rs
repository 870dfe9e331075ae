fn main() -> std::process::ExitCode {
    papi_exporter::cli::main()
}
