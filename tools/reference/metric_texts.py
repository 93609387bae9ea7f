"""The texts of the metrics' fixtures, written by a model for this project: a candidate, then its references."""

ITEMS = [
    ["The cats sat.\nDogs were running fast.", "A dog runs fast.\nThe cat sat down.", "Dogs ran, and cats sat still."],
    ["the ferry left the harbour at dawn", "the boat left at dawn", "at dawn the ferry left the small harbour again"],
    ["the the the the the", "the cat and the dog", "the the the end", "the"],
    ["one two three four", "one two three", "one two three four five"],
    ["A big car halted near the shop.", "A large auto stopped near the store.", "The car came to a halt."],
    ["The children ran and ate; two geese flew off", "A kid will run and eat; one goose may fly off"],
    ["It's 3.5-fold (e.g., $1,000), well-known...5 times.", "It is 3.5 - fold, or $1,000.50; well known.,7 times"],
    ["Tom &amp; Ann said &quot;hi&quot; <skipped> to a re-\nport &amp;lt;3", 'Tom & Ann said "hi" to a report <3 '],
    ["«Zoë» paid 5€ — or ½, isn’t it? 2024. ", "Zoë paid 5 € for the’s café, a—b 2024.", "ZOË PAID"],
    ["Ο ΚΑΙΡΟΣ είναι καλός σήμερα.", "Ο καιρος είναι κακός αύριο."],
    ["आज मौसम अच्छा है।", "आज मौसम खराब है।", "कल मौसम अच्छा था।"],
    ["今日は雨です。Tokyo 2024年", "今日は晴れです。\nＴｏｋｙｏ"],
    ["วันนี้อากาศดี", "วันนี้อากาศร้อน"],
    ["İzmir is 300\u212a 😀s 👍🏽 ❤️ naïvely running", "izmir is 300k 😀 👍 naively runs"],
    ["tabs\tand\u00a0spaces\u001fand\u3000more\ufeffhere", "tabs and spaces and more here"],
    ["red blue\nblue red\n\ngreen", "blue red blue\nred green red", "green\nred\nblue"],
    ["ok", "ok then", "no"],
    ["a longer candidate than its reference", "long"],
    ["nothing shared", "entirely different words"],
    ["", "an empty candidate"],
    [".", "", "a full stop."],
]

# Already in tokens, as the question-generation scripts expect: the source, the prediction, the gold question.
QUESTIONS = [
    ["the mill opened in 1890 .", "when was it built ?", "when did the mill open ?"],
    ["ada wrote the notes .", "who wrote the long notes on the engine ?", "who wrote the notes ?"],
    ["the mill opened in 1890 .", "when did the old mill open ?", "in what year did the old mill open its doors ?"],
    ["bees dance to give directions .", "why dance", "why do bees dance ?"],
    ["ada wrote the notes .", "what did ada write ?", "what did ada write down ?"],
]

STEM_ROOTS = ["", "a", "y", "ow", "sk", "hop", "fil", "toy", "syz", "agr", "gener", "rat", "controll", "fizz", "é😀"]
STEM_ENDINGS = """
s ss sses ies ied eed ed ing ying ated bling izing ped y e ll ational tional ency ancy izer bly ally ently ely ously
ization ation ator alism iveness fulness ousness ality ivity bility fully logy ationally icate ative alize icity ical
ful ness al ance ence er ic able ible ant ement ment ent sion tion nion ou ism ate ity ous ive ize *ded
"""
FIXED_FORMS = "sky skies dying lying tying news innings outings cannings howe proceed exceed succeed winnings shouting"
