// Drives the exporter's page in Chromium, and prints what it saw as JSON.
// usage: node page.js URL FOLDER    saves light.png and dark.png in FOLDER
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

const [url, folder] = process.argv.slice(2);
const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking", "--disable-component-update"] });
const page = await browser.newPage({ viewport: { width: 1280, height: 640 } });
const [requests, errors] = [[], []];
page.on("request", (request) => requests.push(request.url()));
page.on("pageerror", (error) => errors.push(error.message));
page.on("console", (message) => message.type() === "error" && errors.push(message.text()));

await page.goto(url);
await page.waitForSelector(".cell:not(.absent)");
const milliseconds = await page.evaluate(() => performance.now());
await page.waitForTimeout(5000);
const seconds = await page.evaluate(() => performance.now() / 1000);
const seen = { milliseconds, seconds, requests: [...requests], errors };
for (const colorScheme of ["light", "dark"]) {
  await page.emulateMedia({ colorScheme });
  await page.screenshot({ path: `${folder}/${colorScheme}.png` });
  seen[colorScheme] = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
}
seen.text = await page.innerText("body");
await page.selectOption("#choice", "PAPI_TOT_CYC");
await page.waitForFunction(() => document.querySelector(".cell").title.includes("/s"));
seen.cells = await page.$$eval(".cell", (cells) => cells.map((cell) => cell.title));
seen.injected = await page.locator("img").count();
seen.errors = [...errors];
await page.context().setOffline(true);
seen.offline = await (await page.waitForSelector("#state:not(:empty)")).innerText();
console.log(JSON.stringify(seen));
await browser.close();
