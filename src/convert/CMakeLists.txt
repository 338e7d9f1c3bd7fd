tritium_folder_sources(tritium_core gguf hf w2a8)
