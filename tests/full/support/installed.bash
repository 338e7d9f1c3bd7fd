# shellcheck shell=bash
# Sourced by the checks that install Tritium outside the checkout. An installation must give the
# main build's replies.
build=${TRITIUM_BUILD:-$PWD/build}
checkout=$PWD
prompt="ROMEO:"
greedy=(-p "$prompt" -n 32 --temp 0 --quiet)
declare -A expected

# Copies the tiny BitNet and a random model with Bonsai 2's layers to the current folder.
copy_models() {
    cp -r "$checkout/tests/data/tiny/packed" .
    cp "$checkout/tests/data/bonsai/qwen35/PTQ1_0.gguf" bonsai.gguf
    for model in packed bonsai.gguf; do
        expected[$model]=$("$build/tritium" run $model "${greedy[@]}" 2>/dev/null)
        [[ ${#expected[$model]} -gt 16 ]]
    done
}

# replies NAME MODEL COMMAND...
replies() {
    local reply
    reply=$("${@:3}")
    [[ $reply == "${expected[$2]}" ]] || { echo "$1 replied: $reply" && return 1; }
    echo "ok: $1 ($2)"
}

# converts_and_runs NAME PROGRAM...
converts_and_runs() {
    for model in packed bonsai.gguf; do
        rm -f $model.trit
        "${@:2}" convert $model -o $model.trit >/dev/null
        replies "$1" $model "${@:2}" run $model.trit "${greedy[@]}"
    done
}

# python_runs NAME PYTHON...
python_runs() {
    for model in packed bonsai.gguf; do
        replies "$1" $model "${@:2}" -c 'if True:
            import importlib.resources, sys, tritium
            assert (importlib.resources.files("tritium") / "py.typed").is_file()
            _, name, prompt = sys.argv
            tritium.convert(name, "python.trit")
            assert tritium.Model("python.trit").logits([1, 2]).shape[0] == 2
            print(tritium.Model(name).generate(prompt, max_tokens=32, temperature=0))
        ' $model "$prompt"
    done
}

# Copies the checkout's files as they are now, without its builds, to a new folder.
copy_checkout() {
    mkdir "$1"
    git -C "$checkout" ls-files -z --cached --others --exclude-standard |
        tar -C "$checkout" --null --files-from - --ignore-failed-read -c | tar -C "$1" -x
}
