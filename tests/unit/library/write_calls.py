#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Usage: write_calls.py OUTPUT FOLDER_OF_HEADERS

Writes a caller for each public function, for test_arguments.c. A new function is then tested without an edit.
"""
import pathlib
import re
import sys

# What `struct fixture` has, by type. A pointer of any other type is passed as NULL.
FIXTURES = '''annotation columns context diff dso environment event field filter histogram location machine map maps
    own_sample record ring_sample sample session source stack stitcher symbol thread timeline unwind_input unwinder
    view'''.split()
BUFFERS = {'char', 'int', 'int32_t', 'size_t', 'uint8_t', 'uint64_t', 'void'}
POINTERS = {'const char *': '"symbol"', 'pfa_writer': 'discard', 'pfa_error *': '&error',
            'uint64_t *const *': 'call->arrays'}


def argument(position, kind, name):
    bare = kind.replace('const ', '').rstrip(' *')
    if name == 'descriptor':
        return '-1'
    if name == 'milliseconds':
        return '0'
    if '*' not in kind and kind not in POINTERS:
        # The length of an array has to be true. Any other number may be wrong.
        if re.search('count|size|capacity', name):
            return '1'
        return f'({kind})(call->odd == {position} ? call->odd_number : 0)'
    if kind in POINTERS:
        value = POINTERS[kind]
    elif kind.endswith('**'):
        value = '(void *)&call->result'
    elif bare in BUFFERS:
        value = f'(void *)call->buffers[{position}]'
    elif bare[len('pfa_'):] in FIXTURES:
        value = 'call->fixture->' + bare[len('pfa_'):]
    else:
        return 'NULL'
    return f'call->odd == {position} || call->odd == ALL_NULL ? NULL : {value}'


def caller(result, name, parameters):
    arguments = [argument(position, *parameter) for position, parameter in enumerate(parameters)]
    expression = f'{name}({", ".join(arguments)})'
    made = [kind[:-3] for kind, _ in parameters if kind.endswith('**')]
    if name.endswith('_put'):
        return f'{name}(NULL);'
    if name.endswith('_get'):
        return f'{name[:-4]}_put({expression});'
    if result != 'pfa_status' or name == 'pfa_error_set':
        return f'{expression};'
    if made and re.search('_new$|_open', name):
        return f'if (check_making(call, {expression})) {made[0]}_put(call->result);'
    return f'check_outcome(call, {expression});'


def main(output, folder):
    headers = sorted(pathlib.Path(folder).glob('*.h'))
    text = ' '.join(' '.join(header.read_text().split()) for header in headers)
    functions, rows = [], []
    for result, name, listed in re.findall(r'PFA_API ([\w *]+?) ?(pfa_\w+)\(([^()]*)\);', text):
        parameters = [(kind.strip(), word) for kind, word in re.findall(r' ?([^,]*[ *])(\w+)(?:,|$)', listed)]
        functions.append(f'static void call_{name}(struct call *call UNUSED) {{ {caller(result, name, parameters)} }}')
        error = next((position for position, (kind, _) in enumerate(parameters) if kind == 'pfa_error *'), -1)
        rows.append(f'{{"{name}", call_{name}, {len(parameters)}, {error}}},')
    with open(output, 'w') as file:
        print(*functions, 'static const struct function functions[] = {', *rows, '};', sep='\n', file=file)
    pathlib.Path(output + '.d').write_text(f'{output}: {" ".join(map(str, headers))}\n')


main(*sys.argv[1:])
