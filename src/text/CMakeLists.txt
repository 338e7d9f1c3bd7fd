tritium_folder_sources(tritium_core tokenizer tokenizer/compile jinja chat grammar grammar/compile
  tools)
