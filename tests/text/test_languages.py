# ruff: noqa: E501 (a row for each language)
import random
from itertools import product
from string import ascii_lowercase

import pyarrow.parquet as pq
import pytest

from docprism.config.languages import LANGUAGES, resolve_language
from docprism.errors import DocprismError
from support import require_shared_path

# A sentence in each language, its expected stop words, and its expected terms.
SENTENCES = {
    "arabic": ("ذَهَبَ الولد إِلَى المدرسة فِي الصباح وكان هذا مع صديقه", "إلى في هذا مع", "المدرسة"),
    "bulgarian": ("Аз не съм получил пакета и това е много лошо за нас", "аз съм и това за", "пакета не"),
    "catalan": ("El paquet no ha arribat i això és un problema amb els clients", "el ha i amb els", "paquet no"),
    "chinese": ("我们的包裹还没有到，请问是什么原因造成的", "我们 们的 的包", "包裹"),
    "czech": ("Balík ještě nedorazil a to je pro nás velký problém, který se opakuje", "a to je pro se", "balík"),
    "danish": ("Jeg har ikke fået min pakke, og det er meget ærgerligt for os", "jeg har og det er", "pakke ikke"),
    "dutch": ("Ik heb het pakket niet ontvangen en dat is voor ons een probleem", "ik heb het en een", "pakket niet"),
    "english": ("I have not had the parcel and that is a problem for us", "i have the and", "parcel not"),
    "finnish": ("Paketti ei ole saapunut ja se on meille suuri ongelma", "ole ja se on", "paketti ei"),
    "french": ("Je n'ai pas reçu le colis et c'est un problème qu'il faut régler", "je n ai le c qu", "colis pas"),
    "german": ("Das Paket wurde nicht geliefert und das ist für uns ein Problem", "das wurde für", "paket nicht"),
    "greek": ("Το δέμα δεν έφτασε και αυτό είναι ένα πρόβλημα για τους πελάτες", "το και είναι για", "δέμα δεν"),
    "gujarati": ("મારું પાર્સલ હજુ આવ્યું નથી અને તે અમારા માટે સમસ્યા છે", "અને તે માટે છે", "પાર્સલ નથી"),
    "hebrew": ("החבילה שֶׁלִּי לא הגיעה אבל זה היה כבר לפני שבוע", "שלי אבל זה היה", "החבילה לא"),
    "hindi": ("मेरा पार्सल अभी तक नहीं आया है और यह एक बड़ी समस्या है", "मेरा है और यह", "पार्सल नहीं"),
    "hungarian": ("A csomag nem érkezett meg és ez egy nagy probléma, hogy késik", "a és ez egy hogy", "csomag nem"),
    "indonesian": ("Paket yang saya pesan dari toko itu belum sampai dan saya tidak bisa menunggu", "yang saya dari dan", "paket belum"),
    "italian": ("Il pacco non è arrivato e questo è un problema per l'azienda", "il è e per l", "pacco non"),
    "japanese": ("荷物がまだ届いていませんので確認してください", "てい ませ 物が", "荷物 確認"),
    "korean": ("그리고 우리 소포 배송이 아직 안 왔습니다 그래서 문의합니다", "그리고 우리 그래서", "소포"),
    "malay": ("Bungkusan yang saya tempah daripada kedai itu belum sampai kerana pejabat ditutup", "yang itu kerana", "bungkusan"),
    "norwegian": ("Jeg har ikke fått pakken min, og det er et stort problem for oss", "jeg har og det", "pakken ikke"),
    "persian": ("بسته من هنوز به مقصد نرسیده است و این برای ما یک مشکل بزرگ است", "به است و این برای", "مقصد"),
    "polish": ("Paczka nie dotarła i to jest dla nas problem, który się powtarza", "i to jest dla się", "paczka nie"),
    "portuguese": ("A encomenda não chegou e isso é um problema para os nossos clientes", "a e é um os", "encomenda não"),
    "romanian": ("Coletul nu a ajuns și în această lună, şi după două săptămâni", "și şi în această după", "coletul nu"),
    "russian": ("Посылка ещё не пришла, и это для нас большая проблема", "ещё и это для", "посылка не"),
    "slovak": ("Balík ešte neprišiel a to je pre nás veľký problém, ktorý sa opakuje", "a to je pre sa", "balík"),
    "spanish": ("El paquete no ha llegado y eso es un problema para mi cuenta", "el ha y es para", "paquete no cuenta"),
    "swedish": ("Jag har inte fått mitt paket och det är ett problem för oss", "jag har och är för", "paket inte"),
    "turkish": ("Şu paket İÇİN çok bekledim ama bu şey NASIL hâlâ gelmedi", "şu için çok şey nasil", "paket"),
    "ukrainian": ("Посилка ще не прийшла, і це для нас велика проблема", "ще і це для", "посилка не"),
    "vietnamese": ("Tôi chưa nhận được hàng và đây là một vấn đề của nhà tôi", "tôi được và là của", "hàng nhà"),
}  # fmt: skip


def make_texts(language, count):
    return [f"{SENTENCES[language][0]} {number}" for number in range(count)]


@pytest.mark.parametrize("language", sorted(set(LANGUAGES) - {"none"}))
def test_language_is_detected_and_stop_list_matches(fit_texts, extract_terms, language):
    sentence, stop_words, content_words = SENTENCES[language]
    assert fit_texts(make_texts(language, 4)).language_fractions == {language: 1}
    assert set(stop_words.split()) <= extract_terms([sentence], language="none")[0]
    [terms] = extract_terms([sentence], language=language, stemming=False)
    assert not terms & set(stop_words.split())
    assert terms >= set(content_words.split())


def test_mixed_collection_uses_lexicon_per_document(fit_texts, extract_terms):
    training_texts = make_texts("english", 14) + make_texts("german", 6)
    fitted = fit_texts(training_texts)
    assert fitted.language_fractions == {"english": 0.7, "german": 0.3}
    assert "70% English, 30% German" in fitted.notes[0]
    texts = ["They die in the war", "Die Häuser und das Haus, es war"]
    assert extract_terms(texts, training_texts) == [{"die", "war"}, {"haus"}]
    assert fit_texts(training_texts, tokenization="paper").analyzer.languages == ["english"]


@pytest.mark.parametrize(
    "syllables", [ascii_lowercase, list(map("".join, product("bdklmnst", "aeiou")))]
)
@pytest.mark.parametrize("length", [3, 40])
def test_random_words_default_to_english(fit_texts, syllables, length):
    rng = random.Random(0)
    words = ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(200)]
    fitted = fit_texts([" ".join(rng.choices(words, k=length)) for _ in range(200)])
    assert (fitted.language_fractions, fitted.notes) == ({"english": 1}, [])


def test_missing_stop_list_is_reported(fit_texts):
    fitted = fit_texts([f"พัสดุของฉันยังมาไม่ถึง {number}" for number in range(4)])
    assert fitted.language_fractions == {"none": 1}
    assert "no stop list" in fitted.notes[0]


def test_resolve_language_accepts_names_and_codes_only():
    languages = list(map(resolve_language, ["ID", " German", "auto"]))
    assert languages == ["indonesian", "german", "auto"]
    with pytest.raises(DocprismError, match="no stop list for the language 'thai'"):
        resolve_language("thai")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("meaning/tweet89", "english"),
        ("meaning/biomedical", "english"),
        ("languages/thucnews-zh", "chinese"),
        ("languages/sib-mixed", "chinese english french german russian spanish"),
    ],
)
def test_real_collection_languages_are_detected(fit_texts, name, expected):
    texts = pq.read_table(require_shared_path(f"data/{name}.parquet"))["text"].to_pylist()[:1000]
    assert sorted(fit_texts(texts).language_fractions) == expected.split()
